/* FFmpeg's functions, loaded on first use. Its libraries draw in over a hundred others, and linking
 * them would make every run start many times slower, even one that reads only WAV. */
#ifndef SEQWAVE_CLI_LIBAV_H
#define SEQWAVE_CLI_LIBAV_H

#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <libswresample/swresample.h>

/* clang-format off */
#define LIBAVFORMAT_FUNCTIONS(X) /* with those of the libraries that it needs */                   \
    X(av_dict_free) X(av_dict_set) X(av_frame_alloc) X(av_frame_clone) X(av_frame_free) X(av_free) \
    X(av_log_set_level) X(av_malloc) X(av_strerror) X(av_version_info)                             \
    X(av_packet_alloc) X(av_packet_free) X(av_packet_unref)                                        \
    X(avcodec_alloc_context3) X(avcodec_descriptor_get) X(avcodec_find_decoder)                    \
    X(avcodec_free_context) X(avcodec_get_name) X(avcodec_open2) X(avcodec_parameters_to_context)  \
    X(avcodec_receive_frame) X(avcodec_send_packet)                                                \
    X(av_match_list) X(av_probe_input_buffer2) X(av_read_frame) X(avformat_alloc_context)          \
    X(avformat_close_input) X(avformat_find_stream_info) X(avformat_open_input)                    \
    X(avio_alloc_context) X(avio_context_free)
#define LIBSWRESAMPLE_FUNCTIONS(X)                                                                 \
    X(swr_alloc) X(swr_config_frame) X(swr_convert) X(swr_free) X(swr_init)
/* clang-format on */

typedef struct libav {
#define DECLARE(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
    LIBAVFORMAT_FUNCTIONS(DECLARE)
    LIBSWRESAMPLE_FUNCTIONS(DECLARE)
#undef DECLARE
} libav;

/* It may be used once ffmpeg_absence has returned NULL. */
extern libav av;

#if LIBAVUTIL_VERSION_INT >= AV_VERSION_INT(57, 28, 100)
#define CHANNELS_OF(object) ((object)->ch_layout.nb_channels)
#else
#define CHANNELS_OF(object) ((object)->channels)
#endif

#endif
