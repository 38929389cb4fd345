#!/bin/sh
# Makes the suite's inputs inside the image, with FFmpeg's own command line and not through the tool.
set -eu
mkdir -p /tmp/outputs/all
cd /tmp/outputs/all

printf '1\n00:00:00,000 --> 00:00:01,000\nFirst\n' > first.srt
printf '1\n00:00:00,000 --> 00:00:01,000\nSecond and longer\n' > second.srt
printf '\357\273\2771\r\n00:00:00,000 --> 00:00:01,000\r\nFirst\r\n' > windows.srt
printf '1\n00:00:00,000 --> 00:00:00,500\nFirst\n\n2\n00:00:00,500 --> 00:00:01,000\nCaf\351\n' > latin1.srt
printf ';FFMETADATA1\ntitle=Rich\n[CHAPTER]\nTIMEBASE=1/10\nSTART=2\nEND=9\ntitle=Opening\n' > chapters
printf 'This is no video.' > garbage
cp /usr/share/fonts/truetype/dejavu/DejaVuSerif.ttf serif.ttf
printf %s "$1" > text

# In `ramp`, frame N is grey of level 6 N. `quarters` is red and green over blue and white.
ffmpeg -v error -i first.srt -i second.srt -i chapters -filter_complex "
    color=s=64x48:r=10:d=4,format=gbrp,geq=r=6*N:g=6*N:b=6*N,format=yuv420p,split=5[ramp][ts][coded][small][all];
    [all]select='lt(n,3)+eq(n,11)'[held];
    color=s=32x32:r=10:d=0.4,format=yuv420p,geq=lum='30+50*N+25*mod(Y,2)':cb=128:cr=128,setfield=tff[combed];
    [small]trim=duration=1,scale=640:480[wide];
    sine=f=440:r=48000:d=4,asplit[tone][ts_tone];
    color=red:s=32x32:r=10:d=1[red]; color=blue:s=48x32:r=10:d=1[blue];
    sine=f=440:r=8000:d=1[low]; sine=f=880:r=16000:d=1,pan=stereo|c0=c0|c1=c0[high];
    color=black:s=32x32:r=10:d=0.1[a]; color=white:s=32x32:r=10:d=1[b]; color=gray:s=32x32:r=10:d=0.5[c];
    [a][b][c]concat=n=3[cuts];
    color=s=32x16:d=0.04,format=gbrp,
        geq=r='255*eq(lt(X,16),lt(Y,8))':g='255*gte(X,16)':b='255*gte(Y,8)',split[quarters][jpeg];
    testsrc2=s=64x48:d=0.04[noise];
    color=s=16x32:r=10:d=1[upright];
    color=yellow:s=15x31:d=0.04,format=rgb24[tall];
    color=s=640x160:d=0.04,format=rgb24,
        drawtext=textfile=text:expansion=none:fontsize=16:fontcolor=white:x=4:y=4[text]" \
    -map '[ramp]' -map '[tone]' -g 10 -sc_threshold 0 -qp 1 -map_chapters -1 ramp.mp4 \
    -map '[ts]' -map '[ts_tone]' -g 20 -sc_threshold 0 -qp 1 -c:v libx264 ramp.ts \
    -map '[held]' -map_chapters -1 -bf 0 -qp 1 held.mp4 -map '[combed]' -c:v libx264 -qp 1 -flags +ildct combed.ts \
    -map '[coded]' -map_chapters -1 -timecode 01:00:00:00 timecode.mov \
    -map '[red]' -map '[blue]' -map '[low]' -map '[high]' -map 0 -map 1 -map_metadata 2 -c:a flac -c:s srt \
    -metadata:s:a:0 language=eng -metadata:s:a:1 language=deu -disposition:a:1 default -disposition:v:1 default \
    -attach garbage -metadata:s:t mimetype=text/plain rich.mkv \
    -map '[cuts]' -map_chapters -1 cuts.mp4 -map '[quarters]' quarters.png -map '[jpeg]' quarters.jpg \
    -map '[noise]' noise.jpg -map '[tall]' tall.png -map '[text]' text.png \
    -map '[wide]' -map_chapters -1 -preset ultrafast -qp 1 wide.mp4 -map '[upright]' -map_chapters -1 upright.mp4
