// Answers requests from runner.py: for each output, "ok SHAPE" and its bytes; or else "refused REASON".
#include <unistd.h>

#include "operators.h"

constexpr unsigned kSecondsForARequest = 600;  // after which a library that hangs counts as one that crashed

void send(AnyTensor &output) {
    std::cout << "ok";
    for (int axis = TensorShape::num_max_dimensions - 1; axis >= 0; --axis) std::cout << ' ' << output.info()->dimension(axis);
    std::cout << '\n';
    for_each_row(output, [](char *row, size_t bytes) { std::cout.write(row, bytes); });
}

void answer(Request &request) {
    try {
        kOperators.at(request.words.at("op"))(request);
    } catch (const std::exception &error) {
        std::string reason = error.what();
        std::replace(reason.begin(), reason.end(), '\n', ' ');
        std::cout << "refused " << reason << '\n';
        return;
    }
    for (const auto &name : request.outputs) send(request.tensors[name]);
}

int main() {
    std::ios::sync_with_stdio(false);
    start_backend();
    for (std::string line; std::getline(std::cin, line); std::cout.flush()) {
        Request request(line);
        alarm(kSecondsForARequest);
        answer(request);
        alarm(0);
    }
}
