"""Every section, in the order of the page, as "module:function[:argument]" that yields its rows."""

# Where the best tier is AVX-512, "avx2-NAME" repeats one of these with everything held to AVX2.
KERNELS = {
    "stft": "transforms:forward",
    "istft": "transforms:inverse",
    "features": "features:run",
    "pad": "padding:run",
    "conv": "convolution:run",
}
AVX2_PREFIX = "avx2-"
TRAINING = {
    "training-mel": "training:mel_spectrogram",
    "training-text": "training:convolution:text",
    "training-speech": "training:convolution:speech",
    "training-wide": "training:convolution:wide",
}
SECTIONS = {
    **KERNELS,
    "resample": "resampling:run",
    "layers": "layers:run",
    "accelerate": "layers:hifigan",
    "networks": "networks:run",
    "extractors": "extractors:run",
    "compat": "compat:run",
    "frameworks": "frameworks:run",
    **TRAINING,
    "threads": "threads:run",
    "scaling": "scaling:run",
    "corpus": "command:speed",
    "corpus-memory": "command:memory",
}
RIVAL_SWEEPS = {
    "sweep-n-fft": "sweeps:transform_sizes",
    "sweep-n-fft-64": "sweeps:transform_sizes:float64",
    "sweep-frames": "sweeps:frame_counts",
    "sweep-conv": "sweeps:convolution_shapes",
    "sweep-conv-64": "sweeps:convolution_shapes:float64",
    "sweep-strides": "sweeps:row_strides",
    "sweep-pad": "cliffs:padding",
    "sweep-pool": "cliffs:pooling",
    "sweep-sequences": "python_cliffs:sequences",
    "sweep-padded": "python_cliffs:padded_batches",
    "sweep-plans": "python_cliffs:own_arrays",
    "sweep-results": "python_cliffs:fresh_results",
}
FAST_SWEEPS = {
    "sweep-fast": "sweeps:fast_against_direct",
    "sweep-fast-64": "sweeps:fast_against_direct:float64",
}
SWEEPS = RIVAL_SWEEPS | FAST_SWEEPS

# The parts of the page, each with the sections that it is written from. bench/page.md places them.
PARTS = {
    **{name: [name] for name in (*KERNELS, "layers", "accelerate", "threads", "scaling")},
    **{name: [name] for name in ("resample", "networks", "extractors", "compat", "frameworks")},
    "training": list(TRAINING),
    "command": ["corpus", "corpus-memory"],
    "sweeps": list(RIVAL_SWEEPS),
    "fast-sweeps": list(FAST_SWEEPS),
}
