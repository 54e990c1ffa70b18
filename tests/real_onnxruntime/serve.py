"""Runs under QEMU, with only NumPy and ONNX Runtime. Answers each .npz archive on its input with one on its output."""

import io
import struct
import sys

import numpy as np

LENGTH = struct.Struct("<Q")


def send(pipe, arrays):
    archive = io.BytesIO()
    np.savez(archive, **arrays)
    pipe.write(LENGTH.pack(archive.tell()) + archive.getvalue())
    pipe.flush()


def receive(pipe):
    """None if the other side has gone."""
    header = pipe.read(LENGTH.size)
    return dict(np.load(io.BytesIO(pipe.read(*LENGTH.unpack(header))))) if header else None


def main():
    import onnxruntime

    while request := receive(sys.stdin.buffer):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        options.add_session_config_entry("session.qdqisint8allowed", "1")
        if not request.pop("optimize"):
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        try:
            session = onnxruntime.InferenceSession(request.pop("model").tobytes(), options, ["CPUExecutionProvider"])
            reply = {str(position): output for position, output in enumerate(session.run(None, request))}
        except Exception as error:
            reply = {"refusal": np.array(str(error))}
        send(sys.stdout.buffer, reply)


if __name__ == "__main__":
    main()
