"""Example files, from the artificial family."""

from brevilex.reconstruction.artificial import artificial_family, as_table, with_questions


def examples() -> dict[str, bytes]:
    family = artificial_family(190, labeled=70)
    known, further = as_table(family.sets[:150]), as_table(family.truth[150:])
    # A loan, for `irregular` to find.
    borrower = (known["Highland"] != known["Lakeside"]).arg_true()[0]
    known[borrower, "Lakeside"] = known[borrower, "Highland"]
    tables = {
        "cognates.tsv": known,
        "more-cognates.tsv": further,
        "cognate-gaps.tsv": with_questions(further, ["Island"]),
    }
    return {name: table.write_csv(separator="\t").encode() for name, table in tables.items()}
