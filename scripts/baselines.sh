# Keeps one gate's baselines for one model of device. docs/ci.md gives the rules. Their folder has:
#   recent/N.json     the last passing runs, which a run is judged by
#   anchors/N/N.json  the first runs that had some row, which never move on and so show drift
#   allowed           the lines of the allow list that these runs have taken in
# shellcheck shell=bash

most_recent=10
most_anchored=3

# next_name FOLDER: a number that sorts after all those in it.
next_name() {
  local last=0 path
  for path in "$1"/[0-9]*; do
    last=${path##*/}
  done
  printf '%08d' "$((10#${last%.json} + 1))"
}

# add_record FILE FOLDER. crossflop reads no hidden file, so a copy that is cut short does no harm.
add_record() {
  mkdir -p "$2"
  cp "$1" "$2/.new"
  mv "$2/.new" "$2/$(next_name "$2").json"
}

# keep_run RECORD FOLDER HAS_NEW_ROWS
keep_run() {
  local record=$1 folder=$2 has_new_rows=$3 anchor='' path
  add_record "$record" "$folder/recent"
  set -- "$folder"/recent/*.json
  while [ "$#" -gt "$most_recent" ]; do
    rm "$1"
    shift
  done

  for path in "$folder"/anchors/*; do
    anchor=$path
  done
  if [ -n "$anchor" ] && [ "$(count "$anchor"/*.json)" -lt "$most_anchored" ]; then
    add_record "$record" "$anchor"
  elif [ -z "$anchor" ] || "$has_new_rows"; then
    add_record "$record" "$folder/anchors/$(next_name "$folder/anchors")"
  fi
}

forget_runs() {
  rm -rf "$1/recent" "$1/anchors"
}
