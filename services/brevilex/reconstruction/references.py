"""The works that reports cite."""

LIST = (
    "List, J.-M., Forkel, R. & Hill, N. W. (2022). A new framework for fast automated phonological "
    "reconstruction using trimmed alignments and sound correspondence patterns. LChange."
)
LU = "Lu, L., Xie, P. & Mortensen, D. R. (2024). Semisupervised neural proto-language reconstruction. ACL."
PANPHON = (
    "Mortensen, D. R. et al. (2016). PanPhon: a resource for mapping IPA segments to articulatory feature "
    "vectors. COLING."
)
