// Answers requests from runner.py with "ok SHAPE" and the output's bytes, or with "refused REASON".
#include "operators.h"

int main() {
    start_backend();
    for (std::string line; std::getline(std::cin, line); std::cout.flush()) {
        Request request(line);
        try {
            dispatch(request);
        } catch (const std::exception &error) {
            std::string reason = error.what();
            std::replace(reason.begin(), reason.end(), '\n', ' ');
            std::cout << "refused " << reason << '\n';
            continue;
        }
        std::cout << "ok";
        for (int axis = TensorShape::num_max_dimensions - 1; axis >= 0; --axis) std::cout << ' ' << request.info("dst")->dimension(axis);
        std::cout << '\n';
        for_each_row(request.tensors["dst"], [](char *row, size_t bytes) { std::cout.write(row, bytes); });
    }
}
