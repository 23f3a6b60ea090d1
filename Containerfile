# The `crossflop` command and its Python module, with NVIDIA's libraries. The driver comes from the host:
#
#   docker build -f Containerfile -t crossflop .
#   docker run --rm --gpus all -v "$PWD:/data" crossflop run ml -d cuda
#
# With `--build-arg EXTRAS=` the image lacks those libraries, and is some gigabytes smaller.

FROM rust:1.95-bookworm AS build
RUN apt-get update && apt-get install -y --no-install-recommends python3-pip
COPY . /source
RUN python3 -m pip wheel --no-deps --wheel-dir /wheels /source

FROM python:3.13-slim-bookworm
ARG EXTRAS=[cuda]
# The CPU's portable kernels need a C compiler. The rest are the loaders of Vulkan and OpenCL, and what NVIDIA's Vulkan needs.
RUN apt-get update \
    && apt-get install -y --no-install-recommends gcc libc6-dev libvulkan1 ocl-icd-libopencl1 libegl1 libgl1 libxext6 \
    && rm -rf /var/lib/apt/lists/*
RUN --mount=type=bind,from=build,source=/wheels,target=/wheels pip install --no-cache-dir "$(echo /wheels/*.whl)$EXTRAS"
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility,graphics
WORKDIR /data
ENTRYPOINT ["crossflop"]
CMD ["devices"]
