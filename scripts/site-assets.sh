#!/bin/sh
# Compiles the CSS that `seatrial site` ships ready-made. Needs npm.
# Run it after a change to a template's classes. With an argument, it writes to that file.
set -eu
templates=$(cd "$(dirname "$0")/../src/seatrial/site/templates" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cp "$templates"/*.html "$templates/tailwind.css" "$templates/package.json" "$work"
(cd "$work" && npm install --silent --ignore-scripts --no-audit --prefer-offline && npm run --silent build)
cp "$work/assets/site.css" "${1:-$templates/assets/site.css}"
