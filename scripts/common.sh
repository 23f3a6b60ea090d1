# What the scripts share. It keeps to Bash 3.2, which macOS has.
# shellcheck shell=bash

crossflop=${CROSSFLOP_BINARY:-crossflop}

# fail STATUS MESSAGE
fail() {
  printf 'error: %s\n' "$2" >&2
  exit "$1"
}

need_binary() {
  command -v -- "$crossflop" >/dev/null || fail 2 "there is no program '$crossflop'. CROSSFLOP_BINARY can name it"
}

# A gate's name goes into paths, a cache's key and an artifact's name.
need_name() {
  [[ ${CROSSFLOP_NAME:-} =~ ^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$ ]] ||
    fail 2 'name has to be up to 64 letters, digits, - and _, such as h100'
}

# A line for each device: its id, kind, chip and model, with tabs between them.
list_devices() {
  "$crossflop" devices --json | awk -F '"' '
    /^      "(id|kind|chip|model)": "/ { value = $0; sub(/^[^:]*: "/, "", value); sub(/",?$/, "", value); of[$2] = value }
    /^    }/ && ("id" in of) { print of["id"] "\t" of["kind"] "\t" of["chip"] "\t" of["model"]; split("", of) }'
}

# pick_devices API[:INDEX] EMULATORS: those lines of such a list. Unless EMULATORS is true, a GPU's API gives only GPUs.
pick_devices() {
  WANTED=$1 EMULATORS=$2 awk -F '\t' '
    ($1 == ENVIRON["WANTED"] || index($1, ENVIRON["WANTED"] ":") == 1) &&
      ($2 == "discrete" || $2 == "integrated" || $1 ~ /^cpu:/ || ENVIRON["EMULATORS"] == "true")'
}

count() {
  echo "$#"
}
