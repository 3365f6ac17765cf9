// One op of each form. The body below is just what the printer writes, so it is its own expectation.
// RUN: diff <(plait-opt %s | plait-opt | sed -n '/^    /s/^  //p') <(grep '^  ' %s)
// RUN: diff <(plait-opt --mlir-print-op-generic %s | plait-opt) <(plait-opt %s)

func.func @main(%arg0: !plait.tensor<[n, 4], f32>, %arg1: !plait.tensor<[], f32>, %arg2: !plait.tensor<[6, 2, 3], f32>, %arg3: !plait.tensor<["past length"], u8>) -> !plait.tensor<[n, 4], f32> {
  %0 = plait.constant dense<[1, -2]> : tensor<2xi64>
  %1 = plait.parameter "layer/weight" <[4, 4]> <f32>
  %2 = plait.iota <2*n + 1>
  %3 = plait.size <-n*"past length" + floordiv(n, 2) + min(n, 3)>
  plait.require <n - 1> "the input is empty"
  %4 = plait.exp %arg0 : !plait.tensor<[n, 4], f32>
  %5 = plait.sub %arg0, %4 : !plait.tensor<[n, 4], f32>
  %6 = plait.compare le %4, %5 : (!plait.tensor<[n, 4], f32>, !plait.tensor<[n, 4], f32>) -> !plait.tensor<[n, 4], bool>
  %7 = plait.select %6, %4, %5 : (!plait.tensor<[n, 4], bool>, !plait.tensor<[n, 4], f32>, !plait.tensor<[n, 4], f32>) -> !plait.tensor<[n, 4], f32>
  %8 = plait.cast %7 <i32> : (!plait.tensor<[n, 4], f32>) -> !plait.tensor<[n, 4], i32>
  %9 = plait.reshape %7 <[1, n, 4]> : (!plait.tensor<[n, 4], f32>) -> !plait.tensor<[1, n, 4], f32>
  %10 = plait.permute %9 [0, 2, 1] : (!plait.tensor<[1, n, 4], f32>) -> !plait.tensor<[1, 4, n], f32>
  %11 = plait.broadcast %arg1 <[n, 4]> : (!plait.tensor<[], f32>) -> !plait.tensor<[n, 4], f32>
  %12 = plait.slice %7 {shape = #plait.shape<[n, 4]>, starts = #plait.shape<[0, 3]>, steps = array<i64: 1, -1>} : (!plait.tensor<[n, 4], f32>) -> !plait.tensor<[n, 4], f32>
  %13 = plait.pad %7, %arg1 {high = #plait.shape<[n, 0]>, interior = array<i64: 0, 1>, low = #plait.shape<[1, 0]>} : (!plait.tensor<[n, 4], f32>, !plait.tensor<[], f32>) -> !plait.tensor<[2*n + 1, 7], f32>
  %14 = plait.unfold %7 {axes = array<i64: 1>, dilations = array<i64: 1>, strides = array<i64: 1>, window = array<i64: 3>} : (!plait.tensor<[n, 4], f32>) -> !plait.tensor<[n, 2, 3], f32>
  %15 = plait.concat %7, %1 {axis = 0 : i64} : (!plait.tensor<[n, 4], f32>, !plait.tensor<[4, 4], f32>) -> !plait.tensor<[n + 4, 4], f32>
  %16:2 = plait.split %15 {axis = 0 : i64, sizes = #plait.shape<[4, n]>} : (!plait.tensor<[n + 4, 4], f32>) -> (!plait.tensor<[4, 4], f32>, !plait.tensor<[n, 4], f32>)
  %17 = plait.gather %7, %0 {axis = 1 : i64} : (!plait.tensor<[n, 4], f32>, !plait.tensor<[2], i64>) -> !plait.tensor<[n, 2], f32>
  %18 = plait.scatter replace %7, %17, %0 {axis = 1 : i64} : (!plait.tensor<[n, 4], f32>, !plait.tensor<[n, 2], f32>, !plait.tensor<[2], i64>) -> !plait.tensor<[n, 4], f32>
  %19 = plait.reduce max %7 [0] : (!plait.tensor<[n, 4], f32>) -> !plait.tensor<[1, 4], f32>
  %20 = plait.scan add %7 {axis = 0 : i64} : (!plait.tensor<[n, 4], f32>) -> !plait.tensor<[n, 4], f32>
  %21 = plait.matmul %7, %1 {dtype = #plait.dtype<f32>} : (!plait.tensor<[n, 4], f32>, !plait.tensor<[4, 4], f32>) -> !plait.tensor<[n, 4], f32>
  %22 = plait.conv %10, %arg2 {dilations = array<i64: 1>, dtype = #plait.dtype<f32>, groups = 2 : i64, high = #plait.shape<[1]>, low = #plait.shape<[1]>, strides = array<i64: 1>} : (!plait.tensor<[1, 4, n], f32>, !plait.tensor<[6, 2, 3], f32>) -> !plait.tensor<[1, 6, n], f32>
  %23 = plait.attention %7, %1, %1, %11, %6 {dtype = #plait.dtype<f32>, fill = 0xFFF0000000000000 : f64, scale = 5.000000e-01 : f64, zero_nans = true} : (!plait.tensor<[n, 4], f32>, !plait.tensor<[4, 4], f32>, !plait.tensor<[4, 4], f32>, !plait.tensor<[n, 4], f32>, !plait.tensor<[n, 4], bool>) -> !plait.tensor<[n, 4], f32>
  %24 = plait.softmax %7 {axis = 1 : i64} : (!plait.tensor<[n, 4], f32>) -> !plait.tensor<[n, 4], f32>
  %25 = plait.norm %7 {axes = array<i64: 1>, centered = true, epsilon = 1.000000e-05 : f64} : (!plait.tensor<[n, 4], f32>) -> !plait.tensor<[n, 4], f32>
  %26 = plait.gelu %7 {approximate = false} : !plait.tensor<[n, 4], f32>
  %27 = plait.kernel %26 {
  ^bb0(%arg4: !plait.tensor<[n, 4], f32>):
    %28 = plait.materialize %arg4 : !plait.tensor<[n, 4], f32>
    plait.yield %28 : !plait.tensor<[n, 4], f32>
  } : (!plait.tensor<[n, 4], f32>) -> !plait.tensor<[n, 4], f32>
  return %27 : !plait.tensor<[n, 4], f32>
}
