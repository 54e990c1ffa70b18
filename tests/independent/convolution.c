/* An int8 NHWC convolution with a multiplier for each channel, and the bugs that such code has. */
#include <stdint.h>
#include <string.h>

typedef struct {
    int32_t batch, height, width, depth, channels, kernel_h, kernel_w, out_h, out_w;
    int32_t stride_h, stride_w, dilation_h, dilation_w, top, bottom, left, right;
    int32_t input_zero, output_zero, low, high;
} Layer;

static const char *chosen;
#define BUG(name) (strcmp(chosen, name) == 0)

static int32_t input_at(const Layer *l, const int8_t *image, int row, int column, int k)
{
    int pixel = row * l->width + column;
    int inside = row >= 0 && row < l->height && column >= 0 && column < l->width;
    if (!inside && BUG("rows run on"))
        inside = pixel >= 0 && pixel < l->height * l->width;
    if (!inside)
        return BUG("padding-not-zero-point") ? -l->input_zero : 0;
    return image[pixel * l->depth + k] - l->input_zero;
}

static int32_t window_sum(const Layer *l, const int8_t *image, const int8_t *filter, int out_row, int out_column)
{
    const int late = BUG("padding-side"), dense = BUG("dilation ignored"), turned = BUG("kernel turned");
    const int by_column = BUG("kernel read by columns"), narrow = BUG("narrow-difference");
    const int raw = BUG("zero-point-ignored"), rows = l->kernel_h - (l->kernel_h > 1 && BUG("last kernel row skipped"));
    const int depth = BUG("channel-tail-dropped") ? l->depth / 4 * 4 : l->depth;
    const int first_row = out_row * l->stride_h - (late ? l->bottom : l->top);
    const int first_column = out_column * l->stride_w - (late ? l->right : l->left);
    int32_t sum = 0;
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < l->kernel_w; j++) {
            int row = first_row + i * (dense ? 1 : l->dilation_h), column = first_column + j * (dense ? 1 : l->dilation_w);
            int tap = by_column ? j * l->kernel_h + i : i * l->kernel_w + j;
            int inside = row >= 0 && row < l->height && column >= 0 && column < l->width;
            if (turned)
                tap = l->kernel_h * l->kernel_w - 1 - tap;
            for (int k = 0; k < depth; k++) {
                int32_t value = input_at(l, image, row, column, k) + (raw && inside ? l->input_zero : 0);
                sum += (narrow ? (int8_t)value : value) * filter[tap * l->depth + k];
            }
        }
    return sum;
}

static int32_t rescale(int32_t sum, int32_t multiplier, int shift)
{
    if (BUG("shift one too large"))
        shift++;
    if (BUG("short-multiplier"))
        multiplier = (int32_t)((uint32_t)(multiplier >> 16) << 16);
    if (BUG("single-rounding"))
        return (int32_t)(((int64_t)sum * multiplier + (1LL << (30 + shift))) >> (31 + shift));
    if (shift < 0) {
        sum = (int32_t)((uint32_t)sum << -shift);
        shift = 0;
    }
    int32_t high = (int32_t)(((int64_t)sum * multiplier + (1 << 30)) >> 31);
    if (BUG("truncation"))
        return high >> shift;
    int32_t mask = (int32_t)((1LL << shift) - 1), round_up = (high & mask) > (mask >> 1) + (high < 0);
    return (BUG("logical-shift") ? (int32_t)((uint32_t)high >> shift) : high >> shift) + round_up;
}

static int8_t finish(const Layer *l, int32_t sum, int32_t bias, int32_t multiplier, int shift)
{
    if (BUG("narrow-bias"))
        bias = (int16_t)bias;
    sum += BUG("bias added twice") ? 2 * bias : BUG("bias subtracted") ? -bias : bias;
    if (BUG("narrow-sum"))
        sum = (int16_t)sum;
    int64_t value = (int64_t)rescale(sum, multiplier, shift) + l->output_zero + BUG("output one too high");
    int32_t low = BUG("wrong-bounds") && l->low < -127 ? -127 : l->low;
    return (int8_t)(value < low ? low : value > l->high ? l->high : value);
}

void convolve(const char *bug, const Layer *l, const int8_t *input, const int8_t *weights, const int32_t *bias,
              const int32_t *multiplier, const int32_t *shift, int8_t *output)
{
    chosen = bug;
    const int pixels = l->out_h * l->out_w, filter_size = l->kernel_h * l->kernel_w * l->depth;
    for (int n = 0; n < l->batch; n++, input += l->height * l->width * l->depth, output += pixels * l->channels)
        for (int pixel = 0; pixel < pixels; pixel++) {
            int32_t sum = 0;
            for (int c = 0; c < l->channels; c++) {
                if (!BUG("sum not cleared"))
                    sum = 0;
                sum += window_sum(l, input, weights + c * filter_size, pixel / l->out_w, pixel % l->out_w);
                int32_t own_bias = bias[BUG("next channel's bias") ? (c + 1) % l->channels : c];
                int place = BUG("layout-transposed") ? c * pixels + pixel : pixel * l->channels + c;
                output[place] = finish(l, sum, own_bias, multiplier[c], shift[BUG("wrong-channel-parameters") ? 0 : c]);
            }
        }
}
