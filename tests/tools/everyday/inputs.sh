# Writes one picture as phones, scanners and office programs store it. A viewer shows each of these files as
# 96 by 64 pixels: red and green above, blue and white below.
set -e
icc=/usr/share/color/icc/ghostscript
mkdir /tmp/outputs/files
cd /tmp/outputs/files
picture=/tmp/picture.miff
magick -size 96x64 xc:white +antialias -fill 'rgb(200,60,50)' -draw 'rectangle 0,0 47,31' \
    -fill 'rgb(70,160,80)' -draw 'rectangle 48,0 95,31' -fill 'rgb(60,90,190)' -draw 'rectangle 0,32 47,63' \
    -alpha off -depth 8 $picture

# From a camera that was held on its side.
magick $picture -rotate -90 /tmp/plain.jpg
printf '\377\330\377\341\0\42Exif\0\0MM\0*\0\0\0\10\0\1\1\22\0\3\0\0\0\1\0\6\0\0\0\0\0\0' > turned.jpg
tail -c +3 /tmp/plain.jpg >> turned.jpg
magick turned.jpg turned.webp
# The image has no HEVC encoder. This is the same picture, stored on its side by libheif.
base64 -d > turned.heic << END
AAAAHGZ0eXBoZWljAAAAAG1pZjFoZWljbWlhZgAAAaFtZXRhAAAAAAAAACFoZGxyAAAAAAAAAABwaWN0AAAAAAAAAAAAAAAAAAAAADRpbG9jAAAAAERA
AAIAAQAAAAABxQABAAAAAAAAAM8AAgAAAAAClAABAAAAAAAAACQAAAA4aWluZgAAAAAAAgAAABVpbmZlAgAAAAABAABodmMxAAAAABVpbmZlAgAAAQAC
AABFeGlmAAAAAA5waXRtAAAAAAABAAAA4GlwcnAAAADAaXBjbwAAAHhodmNDAQNwAAAAkAAAAAAAHvAA/P34+AAADwNgAAEAGEABDAH//wNwAAADAJAA
AAMAAAMAHroCQGEAAQArQgEBA3AAAAMAkAAAAwAAAwAeoCCBhZbqSSmubgIaDAgAAAMAyAAAAwAIQGIAAQAHRAHBcrAiQAAAABNjb2xybmNseAABAA0A
BoAAAAAUaXNwZQAAAAAAAABAAAAAYAAAABBwaXhpAAAAAAMICAgAAAAJaXJvdAMAAAAYaXBtYQAAAAAAAAABAAEFgQIDBIUAAAAaaXJlZgAAAAAAAAAO
Y2RzYwACAAEAAQAAAPttZGF0AAAAyygBrwY4Wvz9N6o3//+fUf//y/EbCV/wfWml+w5es/SCNYS5+r7CYX+YnrfdTUVPLiuiI1BKRBfuQZ+KCeaL+8/X
df7M2PH8WIXAeiJGuNvxgBXBRAV/sS1Mbs5Ck1G07a52Ojhnn/R83f9Nr82XB8/nKlizTQf++TqBK+q0YffwH/7IFopeNtmqVAJroe5YLPLdnsHgWfIG
XfXQNlvqC/dcegkjbYqXYavYa3nFBmR0fCyryfwWYPf8r92ZLDQErdL5wy9y0KDVYtXwAAAABkV4aWYAAE1NACoAAAAIAAEBEgADAAAAAQAGAAAAAAAA
END

# What is transparent is black underneath.
magick $picture -transparent white -background black -alpha background PNG32:transparent.png
magick transparent.png -define webp:lossless=true transparent.webp

magick $picture -profile $icc/srgb.icc -profile $icc/rommrgb.icc wide_gamut.jpg
magick $picture -profile $icc/srgb.icc -profile $icc/default_cmyk.icc ink.jpg
magick $picture -colorspace CMYK -compress none untagged_ink.tif
magick $picture -depth 16 PNG48:deep.png

# The second frame is a patch of four pixels.
magick $picture \( +clone -fill black -draw 'rectangle 2,2 3,3' \) -layers optimize optimised.gif
magick optimised.gif -coalesce -define webp:lossless=true optimised.webp

# The second page went through the scanner upside down.
magick $picture -rotate 180 -orient BottomRight /tmp/upside_down.tif
magick $picture /tmp/upside_down.tif -compress none pages.tif
