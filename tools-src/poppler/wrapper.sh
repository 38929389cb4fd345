#!/bin/sh
# Stands in for each of Poppler's programs, to do two things that they cannot:
#
#   PROGRAM PDF [-password FILE]... [-hide-cropped] OPTION...
#
# Poppler takes a password only as an argument, which every user of the host can read. So qpdf, which reads
# its arguments from FILE, decrypts the document first. The plain copy never leaves the container.
# pdftotext reads text that the crop box hides, so -hide-cropped first cuts each page down to that box.
name=${0##*/}
program=/usr/bin/$name
[ -f "$1" ] || exec "$program" "$@"
original=$1 pdf=$1 password=
shift

while [ "$1" = -password ]; do
    qpdf "@$2" --requires-password "$pdf" 2> /dev/null
    # 3 says that the document is encrypted, and opens. If no password opens it, Poppler will say so.
    [ $? = 3 ] && password=$2
    shift 2
done

copy() {
    qpdf --decrypt --stream-data=preserve --warning-exit-0 "$@"
}

if [ -n "$password" ]; then
    pdf=/tmp/decrypted.pdf
    case "$name $*" in
    pdfinfo*)
        copy "@$password" "$original" $pdf && "$program" $pdf "$@" || exit
        # What was true of the original alone. The later of two lines counts.
        echo "Encrypted: yes"
        echo "File size: $(wc -c < "$original") bytes"
        qpdf "@$password" --check-linearization "$original" 2> /dev/null | grep -q 'is not linearized' ||
            echo "Optimized: yes"
        exit 0
        ;;
    pdfimages*\ -list*)
        # qpdf numbers the objects afresh, and in QDF mode it writes each one's old number above it.
        copy "@$password" --qdf --normalize-content=n --object-streams=disable "$original" $pdf &&
            "$program" $pdf "$@" > /tmp/list || exit
        grep -a -A1 '^%% Original object ID:' $pdf | awk '
            FILENAME != "/tmp/list" { if (/^%%/) old = $5 " " $6; else if ($3 == "obj") was[$1] = old; next }
            FNR > 2 && $11 in was { $11 = was[$11]; $12 = "" }
            { print }' - /tmp/list
        exit
        ;;
    *) copy "@$password" "$original" $pdf || exit ;;
    esac
fi

# Prints the crop box of each page as JSON. Fails if none of them hides anything.
crop_boxes() {
    /usr/bin/pdfinfo -box -l 2147483647 "$pdf" 2> /dev/null | awk '
        $1 == "Page" { box = "[" $4 "," $5 "," $6 "," $7 "]" }
        $1 == "Page" && $3 == "MediaBox:" { media = box }
        $1 == "Page" && $3 == "CropBox:" { print box; if (box != media) hides = 1 }
        END { exit !hides }'
}

if [ "$1" = -hide-cropped ]; then
    shift
    if crop_boxes > /tmp/boxes.json; then
        qpdf --json --json-key=pages --json-key=qpdf --no-warn "$pdf" | jq --slurpfile boxes /tmp/boxes.json '
            .qpdf as [$header, $objects]
            | [.pages | to_entries[] | ("obj:" + .value.object) as $page | $boxes[.key] as $box
               | {key: $page, value: ($objects[$page] | .value["/MediaBox"] = $box)}]
            | {qpdf: [$header, from_entries]}' > /tmp/update.json
        if copy --update-from-json=/tmp/update.json "$pdf" /tmp/cropped.pdf; then
            pdf=/tmp/cropped.pdf
        else
            echo "the text that lies outside the crop box could not be left out" >&2
        fi
    fi
fi

exec "$program" "$pdf" "$@"
