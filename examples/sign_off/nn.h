/* A small int8 kernel library, whose functions take the same arguments as CMSIS-NN's. Tensors are NHWC, an input's
 * offset is its negated zero point, and a positive shift is to the left. A function returns 0 on success. */
#ifndef NN_H
#define NN_H

#include <stdint.h>

typedef struct { void *buffer; int32_t size; } nn_context; /* scratch memory, which these kernels do not need */
typedef struct { int32_t n, h, w, c; } nn_dims;
typedef struct { int32_t w, h; } nn_tile;
typedef struct { int32_t min, max; } nn_activation;
typedef struct { int32_t multiplier, shift; } nn_scale;
typedef struct { const int32_t *multipliers, *shifts; } nn_channel_scales;

/* `padding` is what comes before each axis. What comes after follows from the output's dimensions. */
typedef struct {
    int32_t input_offset, output_offset;
    nn_tile stride, padding, dilation;
    nn_activation activation;
} nn_conv_params;

typedef struct {
    int32_t input_offset, output_offset, depth_multiplier;
    nn_tile stride, padding, dilation;
    nn_activation activation;
} nn_depthwise_params;

typedef struct { nn_tile stride, padding; nn_activation activation; } nn_pool_params;
typedef struct { int32_t input_offset, filter_offset, output_offset; nn_activation activation; } nn_fc_params;

/* The filter is OHWI. */
int nn_convolve_s8(const nn_context *context, const nn_conv_params *params, const nn_channel_scales *scales,
                   const nn_dims *input_dims, const int8_t *input, const nn_dims *filter_dims, const int8_t *filter,
                   const nn_dims *bias_dims, const int32_t *bias, const nn_dims *output_dims, int8_t *output);

/* The filter is 1HWC. */
int nn_depthwise_conv_s8(const nn_context *context, const nn_depthwise_params *params, const nn_channel_scales *scales,
                         const nn_dims *input_dims, const int8_t *input, const nn_dims *filter_dims,
                         const int8_t *filter, const nn_dims *bias_dims, const int32_t *bias,
                         const nn_dims *output_dims, int8_t *output);

/* The input has `input_dims->n` rows, each as long as `filter_dims->n`. */
int nn_fully_connected_s8(const nn_context *context, const nn_fc_params *params, const nn_scale *scale,
                          const nn_dims *input_dims, const int8_t *input, const nn_dims *filter_dims,
                          const int8_t *filter, const nn_dims *bias_dims, const int32_t *bias,
                          const nn_dims *output_dims, int8_t *output);

int nn_avgpool_s8(const nn_context *context, const nn_pool_params *params, const nn_dims *input_dims,
                  const int8_t *input, const nn_dims *window_dims, const nn_dims *output_dims, int8_t *output);

int nn_max_pool_s8(const nn_context *context, const nn_pool_params *params, const nn_dims *input_dims,
                   const int8_t *input, const nn_dims *window_dims, const nn_dims *output_dims, int8_t *output);

int nn_elementwise_add_s8(const int8_t *a, const int8_t *b, int32_t a_offset, int32_t a_multiplier, int32_t a_shift,
                          int32_t b_offset, int32_t b_multiplier, int32_t b_shift, int32_t left_shift, int8_t *output,
                          int32_t output_offset, int32_t multiplier, int32_t shift, int32_t min, int32_t max,
                          int32_t count);

int nn_elementwise_mul_s8(const int8_t *a, const int8_t *b, int32_t a_offset, int32_t b_offset, int8_t *output,
                          int32_t output_offset, int32_t multiplier, int32_t shift, int32_t min, int32_t max,
                          int32_t count);

void nn_softmax_s8(const int8_t *input, int32_t rows, int32_t width, int32_t multiplier, int32_t shift,
                   int32_t diff_min, int8_t *output);

#endif
