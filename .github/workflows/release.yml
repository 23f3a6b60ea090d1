# A tag such as v0.1.0 makes a draft release. A run by hand only leaves the archives and the wheels as artifacts.
name: release

on:
  push:
    tags: ['v[0-9]*']
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        # Clusters run old systems, so Linux builds against glibc 2.28. A static musl binary could load no driver.
        include:
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04, container: 'almalinux:8' }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm, container: 'almalinux:8' }
          - { target: aarch64-apple-darwin, runner: macos-latest, container: '' }
          - { target: x86_64-pc-windows-msvc, runner: windows-latest, container: '' }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    timeout-minutes: 60
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - if: matrix.container != ''
        run: |
          dnf install -y gcc git-core gzip tar python3.12-pip
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: dtolnay/rust-toolchain@stable
        with:
          targets: ${{ matrix.target }}
      - run: cargo build --release --locked --bin crossflop --target "$TARGET"
      - name: Try the binary, and pack it
        run: |
          binary=target/$TARGET/release/crossflop
          [ "$RUNNER_OS" != Windows ] || binary=$binary.exe
          version=$("$binary" --version | cut -d ' ' -f 2)
          if [ "$GITHUB_REF_TYPE" = tag ] && [ "$GITHUB_REF_NAME" != "v$version" ]; then
            echo "The tag is $GITHUB_REF_NAME, and Cargo.toml has $version" >&2
            exit 1
          fi
          "$binary" run triad dot --quick -d cpu:0
          name=crossflop-$version-$TARGET
          mkdir "$name" archives
          cp -R "$binary" README.md LICENSE-* docs examples scripts "$name"
          if [ "$RUNNER_OS" = Windows ]; then 7z a "archives/$name.zip" "$name"; else tar -czf "archives/$name.tar.gz" "$name"; fi
      # One wheel serves every Python from 3.10. In the container it is for manylinux 2.28.
      - name: Build the wheel, and try it
        run: |
          "$(command -v python3.12 || command -v python)" -m venv environment
          export PATH=$PWD/environment/bin:$PWD/environment/Scripts:$PATH
          pip install maturin
          maturin build --release --target "$TARGET" --compatibility pypi --out archives
          pip install archives/*.whl
          crossflop run triad --quick -d cpu:0
          python -c 'import crossflop; assert crossflop.run("copy", device="cpu", variants={"f": lambda a: a + 0}, quick=True).ok'
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: archives
          if-no-files-found: error

  publish:
    needs: build
    if: github.ref_type == 'tag'
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - run: |
          sha256sum crossflop-* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes crossflop-* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
