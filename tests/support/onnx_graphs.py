"""Small ONNX graphs, and what their own runners answer."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper


def node(operator, inputs, output, **attributes):
    domain = "qonnx.custom_op.general" if "Quant" in operator[-5:] else ""
    return helper.make_node(operator, inputs.split(), [output], domain=domain, **attributes)


def save_graph(path, nodes, shape=(None, 6), outputs="y", **constants):
    """The input is `x`, and floats are stored as float32."""
    arrays = {name: np.asarray(values) for name, values in constants.items()}
    stored = [
        numpy_helper.from_array(values.astype("f4") if values.dtype.kind == "f" else values, name)
        for name, values in arrays.items()
    ]
    graph = helper.make_graph(
        nodes,
        "chain",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, shape)],
        [helper.make_empty_tensor_value_info(name) for name in outputs.split()],
        stored,
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    onnx.save(model, path)
    return path


def runtime_outputs(path, samples):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(path, options)
    (first,) = session.get_inputs()
    return session.run(None, {first.name: samples})[0]


def qonnx_outputs(path, samples):
    """What the qonnx package gives for `samples`, run as one batch of the input's own shape."""
    from qonnx.core.modelwrapper import ModelWrapper
    from qonnx.core.onnx_exec import execute_onnx
    from qonnx.transformation.infer_shapes import InferShapes

    model = ModelWrapper(str(path))
    graph = model.graph
    (first,) = (value.name for value in graph.input if model.get_initializer(value.name) is None)
    shape = [len(samples), *model.get_tensor_shape(first)[1:]]
    del graph.value_info[:]
    model.set_tensor_shape(first, shape)
    graph.output[0].type.tensor_type.ClearField("shape")
    graph.output[0].type.tensor_type.elem_type = onnx.TensorProto.FLOAT
    for each in graph.node:
        if each.op_type == "Reshape":
            # The only one in these graphs flattens, and its target is computed from the batch.
            each.input[1] = "flat"
            model.set_initializer("flat", np.array([len(samples), -1]))
    model = model.transform(InferShapes())
    return execute_onnx(model, {first: samples.reshape(shape)})[graph.output[0].name]
