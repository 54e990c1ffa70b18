#include "nn.h"

#include <stdlib.h>

enum { SUCCESS = 0, NO_IMPLEMENTATION = -2 };

/* a * b / 2^31, with ties up. */
static int32_t high_product(int32_t a, int32_t b) { return (int32_t)(((int64_t)a * b + (1 << 30)) >> 31); }

/* x / 2^bits, with ties away from zero. */
static int32_t rounded_shift(int32_t x, int bits) {
    int64_t magnitude = (llabs(x) + ((INT64_C(1) << bits) >> 1)) >> bits;
    return (int32_t)(x < 0 ? -magnitude : magnitude);
}

static int32_t rescale(int32_t x, nn_scale scale) {
    int left = scale.shift > 0 ? scale.shift : 0, right = scale.shift > 0 ? 0 : -scale.shift;
    return rounded_shift(high_product((int32_t)((uint32_t)x << left), scale.multiplier), right);
}

static int8_t clamp(int32_t x, nn_activation range) {
    return (int8_t)(x < range.min ? range.min : x > range.max ? range.max : x);
}

static int element_count(const nn_dims *dims) { return dims->n * dims->h * dims->w * dims->c; }

typedef struct { nn_tile size, stride, padding, dilation; } window;

/* The input pixel under tap number `tap` of the window of output pixel number `pixel`, or NULL in the padding. */
static const int8_t *tap_pixel(window win, const nn_dims *in, const int8_t *input, const nn_dims *out, int pixel,
                               int tap) {
    int image = pixel / (out->h * out->w);
    int y = pixel / out->w % out->h * win.stride.h - win.padding.h + tap / win.size.w * win.dilation.h;
    int x = pixel % out->w * win.stride.w - win.padding.w + tap % win.size.w * win.dilation.w;
    if (y < 0 || y >= in->h || x < 0 || x >= in->w) return NULL;
    return input + ((image * in->h + y) * in->w + x) * in->c;
}

int nn_convolve_s8(const nn_context *context, const nn_conv_params *params, const nn_channel_scales *scales,
                   const nn_dims *in, const int8_t *input, const nn_dims *filter_dims, const int8_t *filter,
                   const nn_dims *bias_dims, const int32_t *bias, const nn_dims *out, int8_t *output) {
    if (filter_dims->c != in->c) return NO_IMPLEMENTATION; /* a convolution in groups */
    window win = {{filter_dims->w, filter_dims->h}, params->stride, params->padding, params->dilation};
    int taps = win.size.h * win.size.w;
    for (int i = 0; i < element_count(out); i++) {
        int channel = i % out->c;
        int32_t sum = bias ? bias[channel] : 0;
        for (int tap = 0; tap < taps; tap++) {
            const int8_t *pixel = tap_pixel(win, in, input, out, i / out->c, tap);
            for (int c = 0; pixel && c < in->c; c++)
                sum += (pixel[c] + params->input_offset) * filter[(channel * taps + tap) * in->c + c];
        }
        nn_scale scale = {scales->multipliers[channel], scales->shifts[channel]};
        output[i] = clamp(rescale(sum, scale) + params->output_offset, params->activation);
    }
    return SUCCESS;
}

int nn_depthwise_conv_s8(const nn_context *context, const nn_depthwise_params *params, const nn_channel_scales *scales,
                         const nn_dims *in, const int8_t *input, const nn_dims *filter_dims, const int8_t *filter,
                         const nn_dims *bias_dims, const int32_t *bias, const nn_dims *out, int8_t *output) {
    window win = {{filter_dims->w, filter_dims->h}, params->stride, params->padding, params->dilation};
    for (int i = 0; i < element_count(out); i++) {
        int channel = i % out->c, input_channel = channel / params->depth_multiplier;
        int32_t sum = bias ? bias[channel] : 0;
        for (int tap = 0; tap < win.size.h * win.size.w; tap++) {
            const int8_t *pixel = tap_pixel(win, in, input, out, i / out->c, tap);
            if (pixel) sum += (pixel[input_channel] + params->input_offset) * filter[tap * out->c + channel];
        }
        nn_scale scale = {scales->multipliers[channel], scales->shifts[channel]};
        output[i] = clamp(rescale(sum, scale) + params->output_offset, params->activation);
    }
    return SUCCESS;
}

int nn_fully_connected_s8(const nn_context *context, const nn_fc_params *params, const nn_scale *scale,
                          const nn_dims *in, const int8_t *input, const nn_dims *filter_dims, const int8_t *filter,
                          const nn_dims *bias_dims, const int32_t *bias, const nn_dims *out, int8_t *output) {
    int depth = filter_dims->n;
    for (int i = 0; i < in->n * out->c; i++) {
        const int8_t *row = input + i / out->c * depth, *weights = filter + i % out->c * depth;
        int32_t sum = bias ? bias[i % out->c] : 0;
        for (int k = 0; k < depth; k++) sum += (row[k] + params->input_offset) * (weights[k] + params->filter_offset);
        output[i] = clamp(rescale(sum, *scale) + params->output_offset, params->activation);
    }
    return SUCCESS;
}

int nn_avgpool_s8(const nn_context *context, const nn_pool_params *params, const nn_dims *in, const int8_t *input,
                  const nn_dims *window_dims, const nn_dims *out, int8_t *output) {
    window win = {{window_dims->w, window_dims->h}, params->stride, params->padding, {1, 1}};
    for (int i = 0; i < element_count(out); i++) {
        int32_t sum = 0, count = 0;
        for (int tap = 0; tap < win.size.h * win.size.w; tap++) {
            const int8_t *pixel = tap_pixel(win, in, input, out, i / out->c, tap);
            if (!pixel) continue;
            sum += pixel[i % out->c];
            count++;
        }
        output[i] = clamp((sum > 0 ? sum + count / 2 : sum - count / 2) / count, params->activation);
    }
    return SUCCESS;
}

int nn_max_pool_s8(const nn_context *context, const nn_pool_params *params, const nn_dims *in, const int8_t *input,
                   const nn_dims *window_dims, const nn_dims *out, int8_t *output) {
    window win = {{window_dims->w, window_dims->h}, params->stride, params->padding, {1, 1}};
    for (int i = 0; i < element_count(out); i++) {
        int32_t largest = INT8_MIN;
        for (int tap = 0; tap < win.size.h * win.size.w; tap++) {
            const int8_t *pixel = tap_pixel(win, in, input, out, i / out->c, tap);
            if (pixel && pixel[i % out->c] > largest) largest = pixel[i % out->c];
        }
        output[i] = clamp(largest, params->activation);
    }
    return SUCCESS;
}

int nn_elementwise_add_s8(const int8_t *a, const int8_t *b, int32_t a_offset, int32_t a_multiplier, int32_t a_shift,
                          int32_t b_offset, int32_t b_multiplier, int32_t b_shift, int32_t left_shift, int8_t *output,
                          int32_t output_offset, int32_t multiplier, int32_t shift, int32_t min, int32_t max,
                          int32_t count) {
    nn_scale a_scale = {a_multiplier, a_shift}, b_scale = {b_multiplier, b_shift}, scale = {multiplier, shift};
    for (int i = 0; i < count; i++) {
        int32_t sum = rescale((a[i] + a_offset) * (1 << left_shift), a_scale) +
                      rescale((b[i] + b_offset) * (1 << left_shift), b_scale);
        output[i] = clamp(rescale(sum, scale) + output_offset, (nn_activation){min, max});
    }
    return SUCCESS;
}

int nn_elementwise_mul_s8(const int8_t *a, const int8_t *b, int32_t a_offset, int32_t b_offset, int8_t *output,
                          int32_t output_offset, int32_t multiplier, int32_t shift, int32_t min, int32_t max,
                          int32_t count) {
    nn_scale scale = {multiplier, shift};
    for (int i = 0; i < count; i++) {
        int32_t product = (a[i] + a_offset) * (b[i] + b_offset);
        output[i] = clamp(rescale(product, scale) + output_offset, (nn_activation){min, max});
    }
    return SUCCESS;
}

/* exp(x) for x <= 0 with 26 fractional bits. The result has 31. */
static int32_t exp_of_negative(int32_t x) {
    /* exp(-1/4), exp(-1/2), exp(-1) and so on */
    static const int32_t factors[] = {1672461947, 1302514674, 790015084, 290630308, 39332535, 720401, 242};
    const int32_t quarter = 1 << 24, exp_of_minus_eighth = 1895147668, third = 715827883;
    if (x == 0) return INT32_MAX;

    /* A Taylor series around -1/8 covers the last quarter, and a factor for each bit covers the whole quarters. */
    int32_t last_quarter = (x & (quarter - 1)) - quarter, whole_quarters = last_quarter - x;
    int32_t d = last_quarter * 32 + (1 << 28), d2 = high_product(d, d);
    int32_t higher_terms = high_product(rounded_shift(high_product(d2, d2), 2) + high_product(d2, d), third);
    int32_t result = exp_of_minus_eighth + high_product(exp_of_minus_eighth, d + rounded_shift(higher_terms + d2, 1));
    for (int bit = 0; bit < 7; bit++)
        if (whole_quarters & (quarter << bit)) result = high_product(result, factors[bit]);
    return result;
}

/* 1 / (1 + x) for x from 0 to 1, both with 31 fractional bits, by Newton's method. */
static int32_t reciprocal_of_one_plus(int32_t x) {
    int32_t half_divisor = (int32_t)(((int64_t)x + INT32_MAX + 1) / 2);
    int32_t estimate = 1515870810 + high_product(half_divisor, -1010580540); /* 48/17 - 32/17 d, in 29 bits */
    for (int round = 0; round < 3; round++)
        estimate += 4 * high_product(estimate, (1 << 29) - high_product(half_divisor, estimate));
    return estimate >= (1 << 30) ? INT32_MAX : 2 * estimate;
}

static int32_t exponential(int32_t below_maximum, nn_scale scale, int32_t diff_min) {
    return below_maximum < diff_min ? 0 : exp_of_negative(rescale(below_maximum, scale));
}

void nn_softmax_s8(const int8_t *input, int32_t rows, int32_t width, int32_t multiplier, int32_t shift,
                   int32_t diff_min, int8_t *output) {
    const nn_scale scale = {multiplier, shift};
    const nn_activation whole_range = {INT8_MIN, INT8_MAX};
    for (int start = 0; start < rows * width; start += width) {
        const int8_t *row = input + start;
        int32_t largest = INT8_MIN, sum = 0; /* the sum has 19 fractional bits */
        for (int c = 0; c < width; c++) largest = row[c] > largest ? row[c] : largest;
        for (int c = 0; c < width; c++) sum += rounded_shift(exponential(row[c] - largest, scale, diff_min), 12);

        int headroom = __builtin_clz((uint32_t)sum);
        int32_t reciprocal = reciprocal_of_one_plus((int32_t)(((uint32_t)sum << headroom) & INT32_MAX));
        for (int c = 0; c < width; c++) {
            int32_t share = high_product(exponential(row[c] - largest, scale, diff_min), reciprocal);
            output[start + c] = clamp(rounded_shift(share, 35 - headroom) + INT8_MIN, whole_range);
        }
    }
}
