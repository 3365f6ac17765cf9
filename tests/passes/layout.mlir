// RUN: plait-opt --layout %s | FileCheck %s --implicit-check-not=plait.permute

!f32 = !plait.tensor<[], f32>
!f32_1x4x1 = !plait.tensor<[1, 4, 1], f32>
!f32_3x8 = !plait.tensor<[3, 8], f32>
!f32_4x4 = !plait.tensor<[4, 4], f32>
!f32_6x4 = !plait.tensor<[6, 4], f32>
!f32_7x2x3 = !plait.tensor<[7, 2, 3], f32>
!f32_7x3x2 = !plait.tensor<[7, 3, 2], f32>
!f32_7x4 = !plait.tensor<[7, 4], f32>
!f32_7x6 = !plait.tensor<[7, 6], f32>
!f32_8x3 = !plait.tensor<[8, 3], f32>
!f32_nx1x6 = !plait.tensor<[n, 1, 6], f32>
!f32_nx2x2x6 = !plait.tensor<[n, 2, 2, 6], f32>
!f32_nx3x6 = !plait.tensor<[n, 3, 6], f32>
!f32_nx4x1 = !plait.tensor<[n, 4, 1], f32>
!f32_nx4x6 = !plait.tensor<[n, 4, 6], f32>
!f32_nx4x6x1 = !plait.tensor<[n, 4, 6, 1], f32>
!f32_nx4x6x3 = !plait.tensor<[n, 4, 6, 3], f32>
!f32_nx4x8 = !plait.tensor<[n, 4, 8], f32>
!f32_nx6x4 = !plait.tensor<[n, 6, 4], f32>
!f32_nx8x4 = !plait.tensor<[n, 8, 4], f32>
!i64_8 = !plait.tensor<[8], i64>

// CHECK-LABEL: @permutes_cancel_across_a_bias
// CHECK: reshape {{.*}} <[1, 1, 4]>
// CHECK-NEXT: broadcast {{.*}} <[n, 6, 4]>
// CHECK-NEXT: add %arg0
func.func @permutes_cancel_across_a_bias(%x: !f32_nx6x4) -> !f32_nx6x4 {
  %first = plait.permute %x [0, 2, 1] : (!f32_nx6x4) -> !f32_nx4x6
  %w = plait.parameter "bias" <[1, 4, 1]> <f32>
  %bias = plait.broadcast %w <[n, 4, 6]> : (!f32_1x4x1) -> !f32_nx4x6
  %sum = plait.add %first, %bias : !f32_nx4x6
  %y = plait.permute %sum [0, 2, 1] : (!f32_nx4x6) -> !f32_nx6x4
  return %y : !f32_nx6x4
}

// CHECK-LABEL: @pooling_keeps_the_channels_last
// CHECK: pad %arg0
// CHECK: plait.permute {{.*}} [0, 1, 3, 2]
// CHECK-NEXT: reduce max {{.*}} [2]
func.func @pooling_keeps_the_channels_last(%x: !f32_nx6x4) -> !f32_nx6x4 {
  %first = plait.permute %x [0, 2, 1] : (!f32_nx6x4) -> !f32_nx4x6
  %zero = plait.constant dense<0.0> : tensor<f32>
  %padded = plait.pad %first, %zero {low = #plait.shape<[0, 0, 1]>, high = #plait.shape<[0, 0, 1]>,
      interior = array<i64: 0, 0, 0>} : (!f32_nx4x6, !f32) -> !f32_nx4x8
  %windows = plait.unfold %padded {axes = array<i64: 2>, window = array<i64: 3>,
      strides = array<i64: 1>, dilations = array<i64: 1>} : (!f32_nx4x8) -> !f32_nx4x6x3
  %max = plait.reduce max %windows [3] : (!f32_nx4x6x3) -> !f32_nx4x6x1
  %pooled = plait.reshape %max <[n, 4, 6]> : (!f32_nx4x6x1) -> !f32_nx4x6
  %y = plait.permute %pooled [0, 2, 1] : (!f32_nx4x6) -> !f32_nx6x4
  return %y : !f32_nx6x4
}

// CHECK-LABEL: @windows_for_a_product_keep_the_channels_last
// CHECK: %[[IMAGE:.*]] = plait.permute %arg0 [1, 0]
// CHECK-NEXT: unfold %[[IMAGE]]
// CHECK-NEXT: plait.permute {{.*}} [0, 2, 1]
func.func @windows_for_a_product_keep_the_channels_last(%planes: !f32_3x8, %w: !f32_6x4)
    -> !f32_7x4 {
  %image = plait.permute %planes [1, 0] : (!f32_3x8) -> !f32_8x3
  %windows = plait.unfold %image {axes = array<i64: 0>, window = array<i64: 2>,
      strides = array<i64: 1>, dilations = array<i64: 1>} : (!f32_8x3) -> !f32_7x3x2
  %runs = plait.permute %windows [0, 2, 1] : (!f32_7x3x2) -> !f32_7x2x3
  %matrix = plait.reshape %runs <[7, 6]> : (!f32_7x2x3) -> !f32_7x6
  %y = plait.matmul %matrix, %w {dtype = #plait.dtype<f32>} : (!f32_7x6, !f32_6x4) -> !f32_7x4
  return %y : !f32_7x4
}

// CHECK-LABEL: @permutes_cancel_across_a_scale_by_a_sum
// CHECK: reduce add %arg0 [1]
func.func @permutes_cancel_across_a_scale_by_a_sum(%x: !f32_nx6x4) -> !f32_nx6x4 {
  %first = plait.permute %x [0, 2, 1] : (!f32_nx6x4) -> !f32_nx4x6
  %sum = plait.reduce add %first [2] : (!f32_nx4x6) -> !f32_nx4x1
  %scale = plait.broadcast %sum <[n, 4, 6]> : (!f32_nx4x1) -> !f32_nx4x6
  %scaled = plait.mul %scale, %first : !f32_nx4x6
  %y = plait.permute %scaled [0, 2, 1] : (!f32_nx4x6) -> !f32_nx6x4
  return %y : !f32_nx6x4
}

// CHECK-LABEL: @permutes_cancel_across_movement
// CHECK: split %arg0 {axis = 2
// CHECK: concat {{.*}} {axis = 2
// CHECK: gather {{.*}} {axis = 1
func.func @permutes_cancel_across_movement(%x: !f32_nx6x4, %index: !i64_8) -> !f32_nx8x4 {
  %first = plait.permute %x [0, 2, 1] : (!f32_nx6x4) -> !f32_nx4x6
  %a, %b = plait.split %first {axis = 1, sizes = #plait.shape<[1, 3]>}
      : (!f32_nx4x6) -> (!f32_nx1x6, !f32_nx3x6)
  %joined = plait.concat %b, %a {axis = 1} : (!f32_nx3x6, !f32_nx1x6) -> !f32_nx4x6
  %resized = plait.gather %joined, %index {axis = 2} : (!f32_nx4x6, !i64_8) -> !f32_nx4x8
  %y = plait.permute %resized [0, 2, 1] : (!f32_nx4x8) -> !f32_nx8x4
  return %y : !f32_nx8x4
}

// CHECK-LABEL: @channel_shuffle_moves_only_channels
// CHECK: plait.permute {{.*}} [0, 1, 3, 2]
func.func @channel_shuffle_moves_only_channels(%x: !f32_nx6x4) -> !f32_nx6x4 {
  %first = plait.permute %x [0, 2, 1] : (!f32_nx6x4) -> !f32_nx4x6
  %groups = plait.reshape %first <[n, 2, 2, 6]> : (!f32_nx4x6) -> !f32_nx2x2x6
  %swapped = plait.permute %groups [0, 2, 1, 3] : (!f32_nx2x2x6) -> !f32_nx2x2x6
  %shuffled = plait.reshape %swapped <[n, 4, 6]> : (!f32_nx2x2x6) -> !f32_nx4x6
  %y = plait.permute %shuffled [0, 2, 1] : (!f32_nx4x6) -> !f32_nx6x4
  return %y : !f32_nx6x4
}

// CHECK-LABEL: @a_contraction_decides_the_order
// CHECK: matmul
// CHECK: plait.permute %arg0
// CHECK: %[[SUM:.*]] = plait.add
// CHECK: plait.permute %[[SUM]]
func.func @a_contraction_decides_the_order(%x: !f32_4x4) -> !f32_4x4 {
  %product = plait.matmul %x, %x {dtype = #plait.dtype<f32>} : (!f32_4x4, !f32_4x4) -> !f32_4x4
  %turned = plait.permute %product [1, 0] : (!f32_4x4) -> !f32_4x4
  %y = plait.add %x, %turned : !f32_4x4
  return %y : !f32_4x4
}

// CHECK-LABEL: @a_value_needed_in_two_orders_is_computed_once
// CHECK: %[[POWERS:.*]] = plait.exp %arg0
// CHECK-NEXT: %[[TURNED:.*]] = plait.permute %[[POWERS]]
// CHECK-NEXT: matmul %[[TURNED]], %[[POWERS]]
func.func @a_value_needed_in_two_orders_is_computed_once(%x: !f32_4x4) -> !f32_4x4 {
  %turned = plait.permute %x [1, 0] : (!f32_4x4) -> !f32_4x4
  %powers = plait.exp %turned : !f32_4x4
  %back = plait.permute %powers [1, 0] : (!f32_4x4) -> !f32_4x4
  %y = plait.matmul %powers, %back {dtype = #plait.dtype<f32>} : (!f32_4x4, !f32_4x4) -> !f32_4x4
  return %y : !f32_4x4
}

// CHECK-LABEL: @materialize_keeps_its_order
// CHECK: plait.permute %arg0
// CHECK-NEXT: materialize
// CHECK-NEXT: plait.permute
func.func @materialize_keeps_its_order(%x: !f32_4x4) -> !f32_4x4 {
  %turned = plait.permute %x [1, 0] : (!f32_4x4) -> !f32_4x4
  %stored = plait.materialize %turned : !f32_4x4
  %y = plait.permute %stored [1, 0] : (!f32_4x4) -> !f32_4x4
  return %y : !f32_4x4
}
