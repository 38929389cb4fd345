#!/bin/sh
# Makes what phones, cameras and editors do. Every picture is to be seen as red and green over blue and white,
# and every video lasts 1.2 s. Where the white is transparent, the colour beneath it is magenta.
set -eu
mkdir -p /tmp/outputs/all
cd /tmp/outputs/all

printf ';FFMETADATA1\n[CHAPTER]\nTIMEBASE=1/10\nSTART=0\nEND=6\ntitle=One\n' > chapters
printf '[CHAPTER]\nTIMEBASE=1/10\nSTART=6\nEND=12\ntitle=a\\=b\\;c\n' >> chapters
printf '1\n00:00:00,000 --> 00:00:01,000\nAltitude\n' > drone.srt

colours="r='255*eq(lt(X,W/2),lt(Y,H/2))':g='255*gte(X,W/2)':b='255*gte(Y,H/2)'"
corner='gte(X,W/2)*gte(Y,H/2)'
hdr='setparams=color_primaries=bt709:color_trc=bt709:range=pc,zscale=p=bt2020:m=bt2020nc:r=tv:npl=203'
# x265 crashes on a picture that is less than 64 pixels wide.
x265='-c:v libx265 -x265-params log-level=0:lossless=1 -tag:v hvc1'

ffmpeg -v error -i chapters -i drone.srt -filter_complex "
    color=s=64x48:r=10:d=1.2,format=gbrp,geq=$colours,split=13[a][b][c][d][e][f][g][h][i][j][k][l][m];
    [a]scale=65:49,format=yuv420p[odd]; [b]transpose=cclock,format=yuv420p[lying];
    [c]transpose=clock,vflip,format=yuv420p[flipped]; [d]scale=32:48,format=yuv420p[narrow];
    [e]scale=96:72,transpose=cclock,$hdr:t=arib-std-b67,format=yuv420p10le[hlg]; [f]$hdr:t=smpte2084,format=yuv420p10le[pq];
    [g]scale=out_color_matrix=bt709,format=yuv420p[hd]; [h]select='lt(n,3)+eq(n,11)',format=yuv420p[held];
    [i]trim=end_frame=4,split[i1][i2]; [i1]palettegen[palette]; [i2][palette]paletteuse[gif];
    [j]transpose=cclock,trim=end_frame=1,split[jpeg][webp]; [k]scale=128:256,transpose=cclock,trim=end_frame=1[large];
    [l]trim=end_frame=1[cover]; [m]setfield=tff,format=yuv420p[fields];
    color=s=64x48:r=10:d=1.2,format=gbrap,geq=$colours:a='255*(1-$corner)',
        geq=r='r(X,Y)':g='g(X,Y)*(1-$corner)':b='b(X,Y)':a='alpha(X,Y)',split=3[vp9][prores][clear];
    [clear]trim=end_frame=1[png]; color=yellow:s=96x96:d=0.04,split[yellow][copy]; [copy]scale=16:16[small];
    sine=r=48000:d=1.2,asplit=3[tone][song][wav]; sine=f=880:r=16000:d=1.2,pan=stereo|c0=c0[left]" \
    -map '[odd]' -map_chapters -1 -c:v libvpx odd.webm \
    -map '[lying]' -map '[tone]' -map 1 -c:s mov_text lying.mov \
    -map '[flipped]' -map_chapters -1 flipped.mp4 -map '[narrow]' -map_chapters -1 anamorphic.mp4 \
    -map '[hlg]' -map_chapters -1 $x265 lying-hlg.mov -map '[pq]' -map_chapters -1 $x265 pq.mkv \
    -map '[hd]' -map '[left]' -map_chapters -1 hd.mp4 -map '[held]' -map_chapters -1 -bf 0 variable.mp4 \
    -map '[gif]' -final_delay 90 optimised.gif -map '[jpeg]' lying.jpg -map '[webp]' -lossless 1 lying.webp \
    -map '[large]' large.png -map '[cover]' cover.png -map '[yellow]' yellow.jpg -map '[small]' small.jpg \
    -map '[fields]' -c:v libx264 -flags +ildct -f mpegts -mpegts_m2ts_mode 1 interlaced.mts \
    -map '[vp9]' -map_chapters -1 -pix_fmt yuva420p alpha.webm -map '[png]' alpha.png \
    -map '[prores]' -map_chapters -1 -c:v prores_ks -pix_fmt yuva444p10le alpha.mov \
    -map '[song]' -map_chapters -1 plain.mp3 -map '[wav]' tone.wav

ffmpeg -v error -display_rotation -90 -i lying.mov -display_rotation -90 -display_vflip -i flipped.mp4 \
    -display_rotation -90 -i lying-hlg.mov -i hd.mp4 -i yellow.jpg -i plain.mp3 -i cover.png -i tone.wav \
    -map 0:v -map 0:a -map 0:s -c copy -timecode 01:00:00:00 phone.mov \
    -map 1 -map_chapters -1 -c copy mirrored.mp4 -map 2 -map_chapters -1 -c copy hlg.mov \
    -map 3 -map 4 -map_chapters -1 -c copy -disposition:v:1 attached_pic cover-last.mp4 \
    -map 5 -map 6 -map_chapters -1 -c copy -disposition:v attached_pic song.mp3 \
    -map 3 -map_chapters -1 -c copy -movflags faststart whole.mp4 -map 3 -map_chapters -1 -c copy whole.mkv \
    -map 3 -c copy whole.ts -map 3 -map_chapters -1 -c copy -live 1 live.mkv \
    -map 7 -map_chapters -1 -page_duration 100000 -c:a libopus whole.ogg \
    -map 3:v -map_chapters -1 -r 30 -x264-params open-gop=1:keyint=10:bframes=3:b-adapt=0 open-gop.mp4 \
    -map 3:v -frames:v 2 -filter:v negate=enable=n -c:v libwebp_anim animated.webp \
    -map 7 -f wav - > piped.wav

heif-enc --cut-tiles 64 --rotate-cw 90 -q 90 -o tiled.heic large.png > /dev/null
heif-enc -q 90 -o alpha.heic alpha.png > /dev/null
