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
bool canvas_create(canvas *sheet, int width, int height);
void canvas_free(canvas *sheet);

void canvas_fill(canvas *sheet, int x, int y, int width, int height, uint32_t colour);

/* Black text about its centre, running to the right or upwards. The font has digits, small letters
 * and ".-+()BH". */
void canvas_text(canvas *sheet, int x, int y, const char *text, bool upwards);

bool canvas_save(const canvas *sheet, const char *path);

#endif
