/* Chooses the library that decodes a file, and compares the length that WAV and its relatives
 * declare with the bytes that they have. Both libraries decode what is there and report no error,
 * so a truncated recording would otherwise pass for a short one.
 *
 * The Python package compiles this module too, so it uses nothing else of the command. */
#ifndef SEQWAVE_CLI_CONTAINER_H
#define SEQWAVE_CLI_CONTAINER_H

#include <stdbool.h>
#include <stdint.h>

/* FFmpeg's demuxers that may run. Those that open other files or addresses, such as hls, dash and
 * concat, are not among them, nor those that take any bytes for audio. */
#define CONTAINER_DEMUXERS                                                                         \
    "aac,ac3,act,adx,aiff,amr,ape,asf,ast,au,avi,avr,caf,codec2,dsf,dss,dts,dtshd,dv,eac3,epaf,"   \
    "flac,flv,iff,ilbc,ircam,live_flv,loas,matroska,mlp,mmf,mov,mp3,mpc,mpc8,mpeg,mpegts,mxf,"     \
    "nistsphere,nsp,nsv,nut,ogg,oma,pvf,qcp,rm,sds,shn,sox,swf,tak,truehd,tta,voc,vqf,w64,wav,"    \
    "wsd,wtv,wv,wve,xwma"

/* What folders are searched for: the formats that libsndfile reads, and the others. */
#define CONTAINER_SNDFILE_EXTENSIONS                                                               \
    "wav,wave,flac,mp3,ogg,oga,opus,mp2,mpga,aif,aiff,aifc,au,snd,caf,w64,rf64,bwf,sph,nist,voc,"  \
    "paf,svx,8svx,sf,ircam,pvf,avr,sds,wve,xi"
#define CONTAINER_EXTENSIONS                                                                       \
    CONTAINER_SNDFILE_EXTENSIONS                                                                   \
    ",m4a,m4b,aac,mp4,m4v,mov,3gp,3ga,3g2,webm,weba,mka,mkv,wma,wmv,asf,amr,awb,wv,ape,tta,tak,"   \
    "mpc,ac3,eac3,dts,spx,avi,flv,mpg,mpeg,ogv,mts,m2ts"

typedef struct file_view {
    int64_t size;
    /* Gives fewer than `count` bytes only at the end, or on a failure. */
    int64_t (*read)(void *file, int64_t position, void *to, int64_t count);
    void *file;
    char fault[160]; /* why container_check failed */
} file_view;

typedef enum container_route {
    ROUTE_LIBSNDFILE,  /* or FFmpeg, if libsndfile cannot open it */
    ROUTE_FFMPEG,      /* or libsndfile, if there is no FFmpeg */
    ROUTE_FFMPEG_ONLY, /* libsndfile would misread it */
} container_route;

typedef struct container {
    container_route route;
    int64_t start;         /* of the header, past any ID3 tags */
    int64_t endless_start; /* of the samples, if a WAV's size is a placeholder; or else 0 */
    int64_t end;           /* before any metadata that a decoder would take for audio */
} container;

bool container_check(file_view *bytes, container *found);

#endif
