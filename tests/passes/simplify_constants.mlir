// RUN: plait-opt --simplify %s | FileCheck %s

!ints = !plait.tensor<[3], i64>
!scalar = !plait.tensor<[], f32>
!rows = !plait.tensor<[n, 100], f32>

// CHECK-LABEL: @literals_fold
// CHECK-NEXT: %[[R:.*]] = plait.constant dense<[0, 3, 8]>
// CHECK-NEXT: return %[[R]]
func.func @literals_fold() -> !ints {
  %a = plait.constant dense<[2, 3, 4]> : tensor<3xi64>
  %b = plait.iota <3>
  %r = plait.mul %a, %b : !ints
  return %r : !ints
}

// CHECK-LABEL: @splats_fold_at_any_size
// CHECK-NEXT: %[[C:.*]] = plait.constant dense<3.000000e+00> : tensor<f32>
// CHECK-NEXT: %[[R:.*]] = plait.broadcast %[[C]] <[100, n]>
// CHECK-NEXT: return %[[R]]
func.func @splats_fold_at_any_size(%x: !rows) -> !plait.tensor<[100, n], f32> {
  %c = plait.constant dense<9.0> : tensor<1x100xf32>
  %b = plait.broadcast %c <[n, 100]> : (!plait.tensor<[1, 100], f32>) -> !rows
  %s = plait.sqrt %b : !rows
  %r = plait.permute %s [1, 0] : (!rows) -> !plait.tensor<[100, n], f32>
  return %r : !plait.tensor<[100, n], f32>
}

// CHECK-LABEL: @large_results_do_not_fold
// CHECK: plait.pad
func.func @large_results_do_not_fold() -> !plait.tensor<[65], i64> {
  %a = plait.constant dense<[2, 3, 4]> : tensor<3xi64>
  %fill = plait.constant dense<0> : tensor<i64>
  %r = plait.pad %a, %fill {low = #plait.shape<[62]>, high = #plait.shape<[0]>, interior = array<i64: 0>} : (!ints, !plait.tensor<[], i64>) -> !plait.tensor<[65], i64>
  return %r : !plait.tensor<[65], i64>
}

// CHECK-LABEL: @an_op_that_would_fail_stays
// CHECK: plait.gather
func.func @an_op_that_would_fail_stays() -> !ints {
  %a = plait.constant dense<[2, 1, 3]> : tensor<3xi64>
  %r = plait.gather %a, %a {axis = 0} : (!ints, !ints) -> !ints
  return %r : !ints
}

// CHECK-LABEL: @a_symbolic_start_stays
// CHECK: plait.slice
func.func @a_symbolic_start_stays(%x: !rows) -> !plait.tensor<[1], i64> {
  %a = plait.constant dense<[2, 1, 3]> : tensor<3xi64>
  %r = plait.slice %a {starts = #plait.shape<[n]>, shape = #plait.shape<[1]>, steps = array<i64: 1>} : (!ints) -> !plait.tensor<[1], i64>
  return %r : !plait.tensor<[1], i64>
}

// CHECK-LABEL: @parameters_are_not_read
// CHECK-NEXT: plait.parameter
// CHECK-NEXT: plait.exp
func.func @parameters_are_not_read() -> !scalar {
  %w = plait.parameter "w" <[]> <f32>
  %r = plait.exp %w : !scalar
  return %r : !scalar
}

// CHECK-LABEL: @materialize_stops_folding
// CHECK: plait.materialize
// CHECK-NEXT: plait.exp
func.func @materialize_stops_folding() -> !scalar {
  %c = plait.constant dense<1.0> : tensor<f32>
  %m = plait.materialize %c : !scalar
  %r = plait.exp %m : !scalar
  return %r : !scalar
}

// CHECK-LABEL: @only_static_sizes_become_literals
// CHECK-NEXT: plait.constant dense<100> : tensor<i64>
// CHECK-NEXT: plait.size <n>
func.func @only_static_sizes_become_literals(%x: !rows) -> (!plait.tensor<[], i64>, !plait.tensor<[], i64>) {
  %a = plait.size <100>
  %b = plait.size <n>
  return %a, %b : !plait.tensor<[], i64>, !plait.tensor<[], i64>
}

// CHECK-LABEL: @only_proved_requirements_go
// CHECK-NEXT: plait.require <n - 1> "open"
// CHECK-NEXT: return
func.func @only_proved_requirements_go(%x: !rows) {
  plait.require <n - floordiv(n, 2)> "proved"
  plait.require <n - 1> "open"
  return
}

// CHECK-LABEL: @an_empty_result_is_not_computed
// CHECK-NEXT: plait.constant
// CHECK-NEXT: plait.broadcast
// CHECK-NEXT: return
func.func @an_empty_result_is_not_computed(%x: !plait.tensor<[n, 0, 6], f32>) -> !plait.tensor<[n, 0, 1], f32> {
  %r = plait.reduce add %x [2] : (!plait.tensor<[n, 0, 6], f32>) -> !plait.tensor<[n, 0, 1], f32>
  return %r : !plait.tensor<[n, 0, 1], f32>
}
