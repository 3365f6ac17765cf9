// RUN: plait-opt --recognize %s | FileCheck %s --implicit-check-not=plait.attention

!bool_4x4 = !plait.tensor<[4, 4], bool>
!f16_4x4 = !plait.tensor<[4, 4], f16>
!f32 = !plait.tensor<[], f32>
!f32_2x4 = !plait.tensor<[2, 4], f32>
!f32_2x8 = !plait.tensor<[2, 8], f32>
!f32_4x4 = !plait.tensor<[4, 4], f32>
!f32_4x8 = !plait.tensor<[4, 8], f32>
!f32_nx2x4x4 = !plait.tensor<[n, 2, 4, 4], f32>

// CHECK-LABEL: @scales_are_gathered
// CHECK-NOT: {{plait.(mul|div)}}
// CHECK: plait.attention %arg0, %arg1, %arg2, {{.*}} scale = 5.000000e-01
func.func @scales_are_gathered(%q: !f32_4x4, %k: !f32_4x4, %v: !f32_4x4) -> !f32_4x4 {
  %two0 = plait.constant dense<2.0> : tensor<f32>
  %two = plait.broadcast %two0 <[4, 4]> : (!f32) -> !f32_4x4
  %eight0 = plait.constant dense<8.0> : tensor<f32>
  %eight = plait.broadcast %eight0 <[4, 4]> : (!f32) -> !f32_4x4
  %query = plait.mul %two, %q : !f32_4x4
  %key = plait.mul %k, %two : !f32_4x4
  %turned = plait.permute %key [1, 0] : (!f32_4x4) -> !f32_4x4
  %scores = plait.matmul %query, %turned {dtype = #plait.dtype<f32>}
      : (!f32_4x4, !f32_4x4) -> !f32_4x4
  %scaled = plait.div %scores, %eight : !f32_4x4
  %weights = plait.softmax %scaled {axis = 1} : (!f32_4x4) -> !f32_4x4
  %y = plait.matmul %weights, %v {dtype = #plait.dtype<f32>} : (!f32_4x4, !f32_4x4) -> !f32_4x4
  return %y : !f32_4x4
}

// CHECK-LABEL: @mask_that_names_what_to_drop
// CHECK: %[[KEEP:.*]] = plait.not %arg2
// CHECK: plait.attention {{.*}}, %arg1, %[[KEEP]] {{.*}} fill = -1.000000e+03
func.func @mask_that_names_what_to_drop(%v: !f32_4x4, %bias: !f32_4x4, %drop: !bool_4x4)
    -> !f32_4x4 {
  %scores = plait.matmul %v, %v {dtype = #plait.dtype<f32>} : (!f32_4x4, !f32_4x4) -> !f32_4x4
  %biased = plait.add %bias, %scores : !f32_4x4
  %fill0 = plait.constant dense<-1000.0> : tensor<f32>
  %fill = plait.broadcast %fill0 <[4, 4]> : (!f32) -> !f32_4x4
  %masked = plait.select %drop, %fill, %biased : (!bool_4x4, !f32_4x4, !f32_4x4) -> !f32_4x4
  %weights = plait.softmax %masked {axis = 1} : (!f32_4x4) -> !f32_4x4
  %y = plait.matmul %weights, %v {dtype = #plait.dtype<f32>} : (!f32_4x4, !f32_4x4) -> !f32_4x4
  return %y : !f32_4x4
}

// CHECK-LABEL: @guard_against_nan
// CHECK: plait.attention {{.*}} zero_nans = true
func.func @guard_against_nan(%q: !f32_4x4, %k: !f32_4x4, %v: !f32_4x4) -> !f32_4x4 {
  %scores = plait.matmul %q, %k {dtype = #plait.dtype<f32>} : (!f32_4x4, !f32_4x4) -> !f32_4x4
  %weights = plait.softmax %scores {axis = 1} : (!f32_4x4) -> !f32_4x4
  %nan = plait.compare ne %weights, %weights : (!f32_4x4, !f32_4x4) -> !bool_4x4
  %fill0 = plait.constant dense<0.0> : tensor<f32>
  %fill = plait.broadcast %fill0 <[4, 4]> : (!f32) -> !f32_4x4
  %guarded = plait.select %nan, %fill, %weights : (!bool_4x4, !f32_4x4, !f32_4x4) -> !f32_4x4
  %y = plait.matmul %guarded, %v {dtype = #plait.dtype<f32>} : (!f32_4x4, !f32_4x4) -> !f32_4x4
  return %y : !f32_4x4
}

// CHECK-LABEL: @regrouped_batch_axes
// CHECK: plait.attention {{.*}} -> !plait.tensor<[n, 2, 4, 4], f32>
func.func @regrouped_batch_axes(
    %q: !f32_nx2x4x4, %k: !f32_nx2x4x4, %v: !plait.tensor<[2*n, 4, 4], f32>)
    -> !plait.tensor<[2*n, 4, 4], f32> {
  %scores = plait.matmul %q, %k {dtype = #plait.dtype<f32>}
      : (!f32_nx2x4x4, !f32_nx2x4x4) -> !f32_nx2x4x4
  %flat = plait.reshape %scores <[2*n, 4, 4]> : (!f32_nx2x4x4) -> !plait.tensor<[2*n, 4, 4], f32>
  %weights = plait.softmax %flat {axis = 2}
      : (!plait.tensor<[2*n, 4, 4], f32>) -> !plait.tensor<[2*n, 4, 4], f32>
  %y = plait.matmul %weights, %v {dtype = #plait.dtype<f32>}
      : (!plait.tensor<[2*n, 4, 4], f32>, !plait.tensor<[2*n, 4, 4], f32>) -> !plait.tensor<[2*n, 4, 4], f32>
  return %y : !plait.tensor<[2*n, 4, 4], f32>
}

// CHECK-LABEL: @halves_with_a_softmax_in_f32
// CHECK: plait.attention {{.*}}dtype<f16>
func.func @halves_with_a_softmax_in_f32(%x: !f16_4x4) -> !f16_4x4 {
  %scores = plait.matmul %x, %x {dtype = #plait.dtype<f16>} : (!f16_4x4, !f16_4x4) -> !f16_4x4
  %wide = plait.cast %scores <f32> : (!f16_4x4) -> !f32_4x4
  %weights = plait.softmax %wide {axis = 1} : (!f32_4x4) -> !f32_4x4
  %narrow = plait.cast %weights <f16> : (!f32_4x4) -> !f16_4x4
  %y = plait.matmul %narrow, %x {dtype = #plait.dtype<f16>} : (!f16_4x4, !f16_4x4) -> !f16_4x4
  return %y : !f16_4x4
}

// CHECK-LABEL: @reshape_that_changes_the_rows
func.func @reshape_that_changes_the_rows(%q: !f32_2x4, %k: !f32_4x8, %v: !f32_4x4) -> !f32_4x4 {
  %scores = plait.matmul %q, %k {dtype = #plait.dtype<f32>} : (!f32_2x4, !f32_4x8) -> !f32_2x8
  %square = plait.reshape %scores <[4, 4]> : (!f32_2x8) -> !f32_4x4
  %weights = plait.softmax %square {axis = 1} : (!f32_4x4) -> !f32_4x4
  %y = plait.matmul %weights, %v {dtype = #plait.dtype<f32>} : (!f32_4x4, !f32_4x4) -> !f32_4x4
  return %y : !f32_4x4
}

// CHECK-LABEL: @softmax_over_queries
func.func @softmax_over_queries(%q: !f32_4x4, %k: !f32_4x4, %v: !f32_4x4) -> !f32_4x4 {
  %scores = plait.matmul %q, %k {dtype = #plait.dtype<f32>} : (!f32_4x4, !f32_4x4) -> !f32_4x4
  %weights = plait.softmax %scores {axis = 0} : (!f32_4x4) -> !f32_4x4
  %y = plait.matmul %weights, %v {dtype = #plait.dtype<f32>} : (!f32_4x4, !f32_4x4) -> !f32_4x4
  return %y : !f32_4x4
}

// CHECK-LABEL: @weights_that_are_used
func.func @weights_that_are_used(%q: !f32_4x4, %k: !f32_4x4, %v: !f32_4x4) -> (!f32_4x4, !f32_4x4) {
  %scores = plait.matmul %q, %k {dtype = #plait.dtype<f32>} : (!f32_4x4, !f32_4x4) -> !f32_4x4
  %weights = plait.softmax %scores {axis = 1} : (!f32_4x4) -> !f32_4x4
  %y = plait.matmul %weights, %v {dtype = #plait.dtype<f32>} : (!f32_4x4, !f32_4x4) -> !f32_4x4
  return %y, %weights : !f32_4x4, !f32_4x4
}

// CHECK-LABEL: @scale_of_zero
func.func @scale_of_zero(%q: !f32_4x4, %k: !f32_4x4, %v: !f32_4x4) -> !f32_4x4 {
  %scores = plait.matmul %q, %k {dtype = #plait.dtype<f32>} : (!f32_4x4, !f32_4x4) -> !f32_4x4
  %zero0 = plait.constant dense<0.0> : tensor<f32>
  %zero = plait.broadcast %zero0 <[4, 4]> : (!f32) -> !f32_4x4
  %scaled = plait.mul %scores, %zero : !f32_4x4
  %weights = plait.softmax %scaled {axis = 1} : (!f32_4x4) -> !f32_4x4
  %y = plait.matmul %weights, %v {dtype = #plait.dtype<f32>} : (!f32_4x4, !f32_4x4) -> !f32_4x4
  return %y : !f32_4x4
}

// CHECK-LABEL: @guard_with_another_fill
func.func @guard_with_another_fill(%q: !f32_4x4, %k: !f32_4x4, %v: !f32_4x4) -> !f32_4x4 {
  %scores = plait.matmul %q, %k {dtype = #plait.dtype<f32>} : (!f32_4x4, !f32_4x4) -> !f32_4x4
  %weights = plait.softmax %scores {axis = 1} : (!f32_4x4) -> !f32_4x4
  %nan = plait.compare ne %weights, %weights : (!f32_4x4, !f32_4x4) -> !bool_4x4
  %fill0 = plait.constant dense<1.0> : tensor<f32>
  %fill = plait.broadcast %fill0 <[4, 4]> : (!f32) -> !f32_4x4
  %guarded = plait.select %nan, %fill, %weights : (!bool_4x4, !f32_4x4, !f32_4x4) -> !f32_4x4
  %y = plait.matmul %guarded, %v {dtype = #plait.dtype<f32>} : (!f32_4x4, !f32_4x4) -> !f32_4x4
  return %y : !f32_4x4
}
