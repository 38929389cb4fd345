#!/bin/sh
# Makes recordings that tell where they were made, each as one kind of device does.
set -eu
mkdir -p /tmp/outputs/all
cd /tmp/outputs/all

place=+48.8583+002.2944/
record() {
    ffmpeg -v error -f lavfi -i testsrc=s=64x48:r=10:d=1.2 -f lavfi -i sine=d=1.2 "$@"
}
record -pix_fmt yuv420p -metadata title=Summer -metadata location=$place -metadata location-fra=$place android.mp4
record -pix_fmt yuv420p -metadata title=Summer -metadata com.apple.quicktime.location.ISO6709=$place \
    -movflags use_metadata_tags iphone.mov
record -pix_fmt yuv420p -c:a aac -metadata title=Summer -metadata RECORDING_LOCATION=$place \
    -metadata:s GPS_POSITION=$place tagged.mkv
printf '1\n00:00:00,000 --> 00:00:01,000\nGPS %s\n' $place > flight.srt
record -i flight.srt -pix_fmt yuv420p -c:s mov_text -metadata title=Summer -metadata:s:s handler_name=DJI.Subtitle dji.mp4
