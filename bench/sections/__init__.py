"""Every section, in the order of the page, as the module and the function that yields its rows."""

# These are repeated with everything held to AVX2, as "avx2-NAME", where the best tier is AVX-512.
KERNELS = {
    "stft": "transforms:forward",
    "istft": "transforms:inverse",
    "features": "features:run",
    "pad": "padding:run",
    "conv": "convolution:run",
}
AVX2_PREFIX = "avx2-"
SECTIONS = KERNELS | {
    "training": "training:run",
    "threads": "threads:run",
    "scaling": "scaling:run",
    "corpus": "command:speed",
    "corpus-memory": "command:memory",
}
SWEEPS = {
    "sweep-n-fft": "sweeps:transform_sizes",
    "sweep-n-fft-64": "sweeps:transform_sizes_float64",
    "sweep-frames": "sweeps:frame_counts",
    "sweep-conv": "sweeps:convolution_shapes",
    "sweep-conv-64": "sweeps:convolution_shapes_float64",
    "sweep-strides": "sweeps:row_strides",
}
