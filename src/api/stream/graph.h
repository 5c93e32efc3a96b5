/* A streamable plan as a dataflow graph: its nodes are engines, and its edges are sequences.
 *
 * Nested chains and sums are flattened into a list in which node i writes edge i + 1. Edge 0 is the
 * input, and the last edge is the output. Any other plan is a graph of one node. */
#ifndef SQW_API_STREAM_GRAPH_H
#define SQW_API_STREAM_GRAPH_H

#include "api/plan.h"
#include "cpu/conv/add.h"

enum { SQW_NO_EDGE = -1 };

typedef struct sqw_node {
    const sqw_plan *plan; /* NULL for (input + addend) * scale */
    int input, addend;    /* an engine adds its addend last, as a residual */
    double scale;
    sqw_activation activation; /* a later step that the engine applies */
} sqw_node;

typedef struct sqw_edge {
    sqw_tensor rows; /* none of them, contiguous: their type and width */
    sqw_batch view;  /* of those */

    /* After n rows of input it has from n*rate - lag to n*rate + lead rows. */
    double rate, lag, lead;
    int64_t history; /* the most rows that its readers need again after a round */

    int last_reader;
    bool is_shared; /* by the branches of a sum, so that no step may change it in place */
    int slot;       /* the buffer that holds it during a round */
} sqw_edge;

typedef struct sqw_graph {
    sqw_node *nodes;
    sqw_edge *edges;
    int node_count, slots;
    int passes; /* over the input */
    int64_t summary_bytes;
    bool has_exact_input; /* its first steps would take other rows, but later ones might not */
    sqw_conv_kernels kernels[2]; /* for adding in float32 and float64 */
} sqw_graph;

/* Fails, with the reason, for a plan that cannot be streamed. `like` is NULL, or rows like
 * those that will come. With `rereads`, a plan may need several passes over its input. The graph
 * must be freed even after a failure. */
sqw_status sqw_make_graph(const sqw_plan *plan, const sqw_tensor *like, bool rereads,
                          sqw_graph *graph);
void sqw_free_graph(sqw_graph *graph);

bool sqw_has_only_streamable_steps(const sqw_plan *plan);

static inline const sqw_edge *sqw_output_edge(const sqw_graph *graph)
{
    return &graph->edges[graph->node_count];
}

/* Judges rows that the plan accepts, with time first. */
sqw_status sqw_check_graph_input(const sqw_graph *graph, const char *name, const sqw_tensor *rows);

const sqw_stream_rules *sqw_rules_of_pass(const sqw_plan *plan, int passes_left);

/* A node's output rows once its input and its addend have so many, and perhaps have ended. */
int64_t sqw_node_rows(const sqw_node *node, int64_t input, int64_t addend, bool ends,
                      int passes_left);

#endif
