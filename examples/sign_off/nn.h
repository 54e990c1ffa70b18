/* A small int8 kernel library, with an API in the style of CMSIS-NN's: NHWC tensors, parameters in structs,
 * input offsets that are the negated zero points, and shifts that are positive to the left. */
#ifndef NN_H
#define NN_H

#include <stdint.h>

typedef struct { int32_t n, h, w, c; } nn_dims;
typedef struct { int32_t h, w; } nn_tile;
typedef struct { int32_t min, max; } nn_activation;
typedef struct { int32_t multiplier, shift; } nn_scale;
typedef struct { int32_t offset; nn_scale scale; } nn_operand;

/* `padding` is what comes before each axis. What comes after follows from the output's dimensions. */
typedef struct {
    int32_t input_offset, output_offset;
    nn_tile stride, padding, dilation;
    nn_activation activation;
} nn_window_params;

typedef struct {
    int32_t input_offset, filter_offset, output_offset;
    nn_scale scale;
    nn_activation activation;
} nn_fc_params;

typedef struct { nn_operand a, b; int32_t left_shift; nn_operand output; nn_activation activation; } nn_add_params;
typedef struct { int32_t a_offset, b_offset; nn_operand output; nn_activation activation; } nn_mul_params;
typedef struct { nn_scale input; int32_t diff_min; } nn_softmax_params;

/* Filters are OHWI, and 1HWC for the depthwise one. There is a multiplier and a shift for each output channel. */
void nn_conv2d_s8(const nn_window_params *params, const int32_t *multipliers, const int32_t *shifts,
                  const nn_dims *input_dims, const int8_t *input, const nn_tile *size, const int8_t *filter,
                  const int32_t *bias, const nn_dims *output_dims, int8_t *output);
void nn_depthwise_conv2d_s8(const nn_window_params *params, const int32_t *multipliers, const int32_t *shifts,
                            const nn_dims *input_dims, const int8_t *input, const nn_tile *size, const int8_t *filter,
                            const int32_t *bias, const nn_dims *output_dims, int8_t *output);
void nn_avgpool_s8(const nn_window_params *params, const nn_dims *input_dims, const int8_t *input,
                   const nn_tile *size, const nn_dims *output_dims, int8_t *output);
void nn_maxpool_s8(const nn_window_params *params, const nn_dims *input_dims, const int8_t *input,
                   const nn_tile *size, const nn_dims *output_dims, int8_t *output);

/* These take each tensor as rows, which run along its last dimension. */
void nn_fully_connected_s8(const nn_fc_params *params, const int8_t *input, const nn_tile *filter_size,
                           const int8_t *filter, const int32_t *bias, const nn_dims *output_dims, int8_t *output);
void nn_add_s8(const nn_add_params *params, const int8_t *a, const int8_t *b, const nn_dims *dims, int8_t *output);
void nn_mul_s8(const nn_mul_params *params, const int8_t *a, const int8_t *b, const nn_dims *dims, int8_t *output);
void nn_softmax_s8(const nn_softmax_params *params, const int8_t *input, const nn_dims *dims, int8_t *output);

#endif
