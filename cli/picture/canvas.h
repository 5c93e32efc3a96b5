/* Pixels, a small font, and PNG files. y grows downwards; whatever lies outside is cut off. */
#ifndef SEQWAVE_CLI_CANVAS_H
#define SEQWAVE_CLI_CANVAS_H

#include <stdint.h>

#include "base/memory.h"

enum { BLACK = 0x000000, WHITE = 0xFFFFFF, LETTER_WIDTH = 12, LETTER_HEIGHT = 14 };

typedef struct canvas {
    int width, height;
    buffer pixels; /* red, green, blue */
} canvas;

/* White at first. */
bool canvas_create(canvas *image, int width, int height);
void canvas_free(canvas *image);

void canvas_fill(canvas *image, int x, int y, int width, int height, uint32_t colour);

/* Black text centred on (x, y), running to the right or upwards. The font has digits, small letters
 * and ".-+()BH". */
void canvas_text(canvas *image, int x, int y, const char *text, bool upwards);

bool canvas_save(const canvas *image, const char *path);

#endif
