// RUN: plait-opt --hoist-weights --split-input-file %s | FileCheck %s --implicit-check-not=@prepare

!f32_1x8 = !plait.tensor<[1, 8], f32>
!f32_nx8 = !plait.tensor<[n, 8], f32>

// Work on weights moves, under a key that is free. The views after it stay.
// CHECK-LABEL: @main
// CHECK-NEXT: %[[READY:.*]] = plait.parameter "prepared.1" <[1, 8]>
// CHECK-NEXT: broadcast %[[READY]]
// CHECK: @prepare() -> ({{.*}} {plait.name = "prepared.1"})
// CHECK-NEXT: parameter "prepared.0"
// CHECK-NEXT: sqrt
// CHECK-NEXT: return
func.func @main(%x: !f32_nx8) -> !f32_nx8 {
  %w = plait.parameter "prepared.0" <[1, 8]> <f32>
  %root = plait.sqrt %w : !f32_1x8
  %unused = plait.exp %w : !f32_1x8
  %scale = plait.broadcast %root <[n, 8]> : (!f32_1x8) -> !f32_nx8
  %y = plait.mul %x, %scale : !f32_nx8
  return %y : !f32_nx8
}

// -----

!f32_16x8 = !plait.tensor<[16, 8], f32>
!f32_8x16 = !plait.tensor<[8, 16], f32>
!f32_nx16 = !plait.tensor<[n, 16], f32>
!f32_nx8 = !plait.tensor<[n, 8], f32>
!i64_n = !plait.tensor<[n], i64>

// A table that is also packed keeps both forms, and what is materialized is what is prepared.
// CHECK-LABEL: @main
// CHECK-NEXT: parameter "table"
// CHECK-NEXT: gather
// CHECK-NEXT: parameter "prepared.0"
// CHECK-NEXT: matmul
// CHECK: @prepare
// CHECK: %[[TURNED:.*]] = plait.permute
// CHECK-NEXT: return %[[TURNED]]
func.func @main(%tokens: !i64_n) -> !f32_nx16 {
  %table = plait.parameter "table" <[16, 8]> <f32>
  %rows = plait.gather %table, %tokens {axis = 0} : (!f32_16x8, !i64_n) -> !f32_nx8
  %turned = plait.permute %table [1, 0] : (!f32_16x8) -> !f32_8x16
  %packed = plait.materialize %turned : !f32_8x16
  %y = plait.matmul %rows, %packed {dtype = #plait.dtype<f32>} : (!f32_nx8, !f32_8x16) -> !f32_nx16
  return %y : !f32_nx16
}

// -----

!f32_1024x1 = !plait.tensor<[1024, 1], f32>
!f32_1024x1024 = !plait.tensor<[1024, 1024], f32>

// A result far larger than its weights stays, and the work before it moves.
// CHECK-LABEL: @main
// CHECK: plait.mul
// CHECK: @prepare() -> (!plait.tensor<[1024, 1], f32>
func.func @main() -> !f32_1024x1024 {
  %w = plait.parameter "w" <[1024, 1]> <f32>
  %powers = plait.exp %w : !f32_1024x1
  %rows = plait.broadcast %powers <[1024, 1024]> : (!f32_1024x1) -> !f32_1024x1024
  %columns = plait.permute %rows [1, 0] : (!f32_1024x1024) -> !f32_1024x1024
  %y = plait.mul %rows, %columns : !f32_1024x1024
  return %y : !f32_1024x1024
}

// -----

!f32_1024x1024 = !plait.tensor<[1024, 1024], f32>
!i8_1024x1024 = !plait.tensor<[1024, 1024], i8>

// Weights that are dequantized move, however large.
// CHECK-LABEL: @main
// CHECK: @prepare
// CHECK: plait.cast
func.func @main() -> !f32_1024x1024 {
  %w = plait.parameter "w" <[1024, 1024]> <i8>
  %y = plait.cast %w <f32> : (!i8_1024x1024) -> !f32_1024x1024
  return %y : !f32_1024x1024
}

// -----

!bool_8 = !plait.tensor<[8], bool>
!f32 = !plait.tensor<[], f32>
!f32_8 = !plait.tensor<[8], f32>
!f32_n = !plait.tensor<[n], f32>
!i64 = !plait.tensor<[], i64>
!i64_8 = !plait.tensor<[8], i64>

// Masks, splats and whatever depends on a symbol stay.
// CHECK-LABEL: @main
func.func @main(%x: !f32_n) -> (!bool_8, !f32_8, !f32) {
  %positions = plait.iota <8>
  %limit0 = plait.constant dense<3> : tensor<i64>
  %limit = plait.broadcast %limit0 <[8]> : (!i64) -> !i64_8
  %mask = plait.compare lt %positions, %limit : (!i64_8, !i64_8) -> !bool_8
  %one0 = plait.constant dense<1.0> : tensor<f32>
  %one = plait.broadcast %one0 <[8]> : (!f32) -> !f32_8
  %two = plait.add %one, %one : !f32_8
  %count = plait.size <n>
  %real = plait.cast %count <f32> : (!i64) -> !f32
  %root = plait.sqrt %real : !f32
  return %mask, %two, %root : !bool_8, !f32_8, !f32
}
