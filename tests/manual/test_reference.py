import re

from brevilex.core.services import import_service, service_modules
from brevilex.results.analysis import analyses_of
from tools import options


def test_the_option_reference_is_current():
    assert options.PAGE.read_text("utf-8") == options.page(), "Run `make generate`."


def test_the_option_reference_has_every_option_of_every_analysis():
    sections = dict(re.findall(r"^## (.*)\n((?:(?!## ).*\n)*)", options.page(), re.MULTILINE))
    for service in service_modules():
        for analysis in analyses_of(import_service(service)):
            for parameter in analysis.parameters.values():
                assert f"`{parameter.flag}`" in sections[analysis.command] + sections["Running options"]
