"""Every section, in the order of the page, as the module and the function that yields its rows."""

# These are repeated with everything held to AVX2, as "avx2-NAME", where the best tier is another.
KERNELS = {
    "stft": "transforms:forward",
    "istft": "transforms:inverse",
    "features": "features:run",
    "pad": "padding:run",
    "conv": "convolution:run",
}
SECTIONS = KERNELS
SWEEPS: dict[str, str] = {}
AVX2_PREFIX = "avx2-"
