#!/bin/sh
# Builds what `seatrial site` ships ready-made: the compiled CSS and the fonts. Needs npm.
# Run it after a change to a template's classes. With an argument, it writes to that folder.
set -eu
templates=$(cd "$(dirname "$0")/../src/seatrial/site/templates" && pwd)
assets=${1:-$templates/assets}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$assets/fonts"
assets=$(cd "$assets" && pwd)

# Each is a package, and the weight that site/theme.py uses.
fonts="@fontsource-variable/figtree@5.3.0:wght @fontsource-variable/geist@6.0.2:wght
@fontsource/barlow-condensed@5.3.1:700 @fontsource/bricolage-grotesque@5.3.0:700
@fontsource/fraunces@5.3.0:400 @fontsource/fredoka@5.3.1:600
@fontsource/instrument-serif@5.3.1:400 @fontsource/space-grotesk@5.3.1:500"

cp "$templates"/*.html "$templates/tailwind.css" "$templates/package.json" "$work"
cd "$work"
# shellcheck disable=SC2046
npm install --silent --ignore-scripts --no-audit --prefer-offline $(echo "$fonts" | sed 's/:[^ ]*//g')
npm run --silent build
cp assets/site.css "$assets"
for font in $fonts; do
    package=${font%@*}
    name=${package#*/}
    cp "node_modules/$package/files/$name-latin-${font#*:}-normal.woff2" "$assets/fonts/$name.woff2"
    cp "node_modules/$package/LICENSE" "$assets/fonts/$name.licence.txt"
done
