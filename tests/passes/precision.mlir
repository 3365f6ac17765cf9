// RUN: plait-opt --precision=f16 --lower-precision %s | FileCheck %s --implicit-check-not=plait.cast
// RUN: plait-opt --lower-precision %s | not grep plait.cast

!bool_4x4 = !plait.tensor<[4, 4], bool>
!f32_1x4x5x5 = !plait.tensor<[1, 4, 5, 5], f32>
!f32_1x8 = !plait.tensor<[1, 8], f32>
!f32_4x1 = !plait.tensor<[4, 1], f32>
!f32_4x1x3x3 = !plait.tensor<[4, 1, 3, 3], f32>
!f32_4x4 = !plait.tensor<[4, 4], f32>
!f32_4x8 = !plait.tensor<[4, 8], f32>
!f64_4x4 = !plait.tensor<[4, 4], f64>

// CHECK-LABEL: @operands_are_rounded_once_above_views
// CHECK: %[[POWERS:.*]] = plait.exp
// CHECK-NEXT: %[[HALF:.*]] = plait.cast %[[POWERS]] <f16>
// CHECK-NEXT: %[[TURNED:.*]] = plait.permute %[[HALF]]
// CHECK-NEXT: %[[PRODUCT:.*]] = plait.matmul %[[HALF]], %[[TURNED]] {dtype = #plait.dtype<f32>}
// CHECK-NEXT: add %[[PRODUCT]], %[[POWERS]]
func.func @operands_are_rounded_once_above_views(%x: !f32_4x4) -> !f32_4x4 {
  %powers = plait.exp %x : !f32_4x4
  %turned = plait.permute %powers [1, 0] : (!f32_4x4) -> !f32_4x4
  %product = plait.matmul %powers, %turned {dtype = #plait.dtype<f32>}
      : (!f32_4x4, !f32_4x4) -> !f32_4x4
  %y = plait.add %product, %powers : !f32_4x4
  return %y : !f32_4x4
}

// CHECK-LABEL: @pieces_of_a_split_share_a_cast
// CHECK: plait.cast %arg0
// CHECK-NEXT: split
func.func @pieces_of_a_split_share_a_cast(%x: !f32_4x8) -> !f32_4x4 {
  %a, %b = plait.split %x {axis = 1, sizes = #plait.shape<[4, 4]>}
      : (!f32_4x8) -> (!f32_4x4, !f32_4x4)
  %y = plait.matmul %a, %b {dtype = #plait.dtype<f32>} : (!f32_4x4, !f32_4x4) -> !f32_4x4
  return %y : !f32_4x4
}

// CHECK-LABEL: @attention_keeps_its_bias_in_f32
// CHECK: %[[HALF:.*]] = plait.cast %arg0
// CHECK-NEXT: attention %[[HALF]], %[[HALF]], %[[HALF]], %arg1, %arg2 {dtype = #plait.dtype<f32>
func.func @attention_keeps_its_bias_in_f32(%x: !f32_4x8, %bias: !f32_4x4, %keep: !bool_4x4)
    -> !f32_4x8 {
  %y = plait.attention %x, %x, %x, %bias, %keep {scale = 1.0, fill = -1.0e9, zero_nans = false,
      dtype = #plait.dtype<f32>} : (!f32_4x8, !f32_4x8, !f32_4x8, !f32_4x4, !bool_4x4) -> !f32_4x8
  return %y : !f32_4x8
}

// CHECK-LABEL: @depthwise_conv_stays
func.func @depthwise_conv_stays(%x: !f32_1x4x5x5, %w: !f32_4x1x3x3) -> !f32_1x4x5x5 {
  %y = plait.conv %x, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>,
      low = #plait.shape<[1, 1]>, high = #plait.shape<[1, 1]>, groups = 4,
      dtype = #plait.dtype<f32>} : (!f32_1x4x5x5, !f32_4x1x3x3) -> !f32_1x4x5x5
  return %y : !f32_1x4x5x5
}

// CHECK-LABEL: @outer_product_stays
func.func @outer_product_stays(%positions: !f32_4x1, %frequencies: !f32_1x8) -> !f32_4x8 {
  %y = plait.matmul %positions, %frequencies {dtype = #plait.dtype<f32>}
      : (!f32_4x1, !f32_1x8) -> !f32_4x8
  return %y : !f32_4x8
}

// CHECK-LABEL: @f64_stays
func.func @f64_stays(%x: !f64_4x4) -> !f64_4x4 {
  %y = plait.matmul %x, %x {dtype = #plait.dtype<f64>} : (!f64_4x4, !f64_4x4) -> !f64_4x4
  return %y : !f64_4x4
}
