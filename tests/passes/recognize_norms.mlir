// RUN: plait-opt --recognize %s | FileCheck %s --implicit-check-not=plait.softmax --implicit-check-not=plait.norm

!f32 = !plait.tensor<[], f32>
!f32_1 = !plait.tensor<[1], f32>
!f32_1x4 = !plait.tensor<[1, 4], f32>
!f32_4x1 = !plait.tensor<[4, 1], f32>
!f32_4x4 = !plait.tensor<[4, 4], f32>
!f32_n = !plait.tensor<[n], f32>
!i64 = !plait.tensor<[], i64>

// CHECK-LABEL: @softmax
// CHECK-NEXT: plait.softmax %arg0 {axis = 1
func.func @softmax(%x: !f32_4x4) -> !f32_4x4 {
  %peak = plait.reduce max %x [1] : (!f32_4x4) -> !f32_4x1
  %peaks = plait.broadcast %peak <[4, 4]> : (!f32_4x1) -> !f32_4x4
  %shifted = plait.sub %x, %peaks : !f32_4x4
  %powers = plait.exp %shifted : !f32_4x4
  %sum = plait.reduce add %powers [1] : (!f32_4x4) -> !f32_4x1
  %sums = plait.broadcast %sum <[4, 4]> : (!f32_4x1) -> !f32_4x4
  %y = plait.div %powers, %sums : !f32_4x4
  return %y : !f32_4x4
}

// CHECK-LABEL: @softmax_whose_powers_are_used
func.func @softmax_whose_powers_are_used(%x: !f32_4x4) -> (!f32_4x4, !f32_4x4) {
  %peak = plait.reduce max %x [1] : (!f32_4x4) -> !f32_4x1
  %peaks = plait.broadcast %peak <[4, 4]> : (!f32_4x1) -> !f32_4x4
  %shifted = plait.sub %x, %peaks : !f32_4x4
  %powers = plait.exp %shifted : !f32_4x4
  %sum = plait.reduce add %powers [1] : (!f32_4x4) -> !f32_4x1
  %sums = plait.broadcast %sum <[4, 4]> : (!f32_4x1) -> !f32_4x4
  %y = plait.div %powers, %sums : !f32_4x4
  return %y, %powers : !f32_4x4, !f32_4x4
}

// CHECK-LABEL: @softmax_with_another_shift
func.func @softmax_with_another_shift(%x: !f32_4x4, %shift: !f32_4x4) -> !f32_4x4 {
  %peak = plait.reduce max %x [1] : (!f32_4x4) -> !f32_4x1
  %peaks = plait.broadcast %peak <[4, 4]> : (!f32_4x1) -> !f32_4x4
  %shifted = plait.sub %x, %shift : !f32_4x4
  %powers = plait.exp %shifted : !f32_4x4
  %sum = plait.reduce add %powers [1] : (!f32_4x4) -> !f32_4x1
  %sums = plait.broadcast %sum <[4, 4]> : (!f32_4x1) -> !f32_4x4
  %y = plait.div %powers, %sums : !f32_4x4
  return %y : !f32_4x4
}

// CHECK-LABEL: @layer_norm
// CHECK-NEXT: plait.norm %arg0 {axes = array<i64: 1>, centered = true, epsilon = 2.5
func.func @layer_norm(%x: !f32_4x4) -> !f32_4x4 {
  %sum = plait.reduce add %x [1] : (!f32_4x4) -> !f32_4x1
  %share0 = plait.constant dense<0.25> : tensor<f32>
  %share = plait.broadcast %share0 <[4, 1]> : (!f32) -> !f32_4x1
  %mean = plait.mul %share, %sum : !f32_4x1
  %means = plait.broadcast %mean <[4, 4]> : (!f32_4x1) -> !f32_4x4
  %centered = plait.sub %x, %means : !f32_4x4
  %squares = plait.mul %centered, %centered : !f32_4x4
  %energy = plait.reduce add %squares [1] : (!f32_4x4) -> !f32_4x1
  %terms0 = plait.constant dense<4.0> : tensor<f32>
  %terms = plait.broadcast %terms0 <[4, 1]> : (!f32) -> !f32_4x1
  %variance = plait.div %energy, %terms : !f32_4x1
  %epsilon0 = plait.constant dense<0.25> : tensor<f32>
  %epsilon = plait.broadcast %epsilon0 <[4, 1]> : (!f32) -> !f32_4x1
  %padded = plait.add %variance, %epsilon : !f32_4x1
  %root = plait.sqrt %padded : !f32_4x1
  %roots = plait.broadcast %root <[4, 4]> : (!f32_4x1) -> !f32_4x4
  %y = plait.div %centered, %roots : !f32_4x4
  return %y : !f32_4x4
}

// CHECK-LABEL: @rms_norm_over_a_symbolic_size
// CHECK-NEXT: plait.norm %arg0 {axes = array<i64: 0>, centered = false
func.func @rms_norm_over_a_symbolic_size(%x: !f32_n) -> !f32_n {
  %squares = plait.mul %x, %x : !f32_n
  %energy = plait.reduce add %squares [0] : (!f32_n) -> !f32_1
  %size = plait.size <n>
  %count = plait.cast %size <f32> : (!i64) -> !f32
  %terms = plait.broadcast %count <[1]> : (!f32) -> !f32_1
  %variance = plait.div %energy, %terms : !f32_1
  %epsilon0 = plait.constant dense<0.25> : tensor<f32>
  %epsilon = plait.broadcast %epsilon0 <[1]> : (!f32) -> !f32_1
  %padded = plait.add %epsilon, %variance : !f32_1
  %root = plait.sqrt %padded : !f32_1
  %one0 = plait.constant dense<1.0> : tensor<f32>
  %one = plait.broadcast %one0 <[1]> : (!f32) -> !f32_1
  %scale = plait.div %one, %root : !f32_1
  %scales = plait.broadcast %scale <[n]> : (!f32_1) -> !f32_n
  %y = plait.mul %scales, %x : !f32_n
  return %y : !f32_n
}

// CHECK-LABEL: @unbiased_variance
func.func @unbiased_variance(%x: !f32_4x4) -> !f32_4x4 {
  %squares = plait.mul %x, %x : !f32_4x4
  %energy = plait.reduce add %squares [1] : (!f32_4x4) -> !f32_4x1
  %terms0 = plait.constant dense<3.0> : tensor<f32>
  %terms = plait.broadcast %terms0 <[4, 1]> : (!f32) -> !f32_4x1
  %variance = plait.div %energy, %terms : !f32_4x1
  %epsilon0 = plait.constant dense<0.25> : tensor<f32>
  %epsilon = plait.broadcast %epsilon0 <[4, 1]> : (!f32) -> !f32_4x1
  %padded = plait.add %variance, %epsilon : !f32_4x1
  %root = plait.sqrt %padded : !f32_4x1
  %roots = plait.broadcast %root <[4, 4]> : (!f32_4x1) -> !f32_4x4
  %y = plait.div %x, %roots : !f32_4x4
  return %y : !f32_4x4
}

// CHECK-LABEL: @row_statistics_spread_along_columns
func.func @row_statistics_spread_along_columns(%x: !f32_4x4) -> !f32_4x4 {
  %squares = plait.mul %x, %x : !f32_4x4
  %energy = plait.reduce add %squares [1] : (!f32_4x4) -> !f32_4x1
  %terms0 = plait.constant dense<4.0> : tensor<f32>
  %terms = plait.broadcast %terms0 <[4, 1]> : (!f32) -> !f32_4x1
  %variance = plait.div %energy, %terms : !f32_4x1
  %epsilon0 = plait.constant dense<0.25> : tensor<f32>
  %epsilon = plait.broadcast %epsilon0 <[4, 1]> : (!f32) -> !f32_4x1
  %padded = plait.add %variance, %epsilon : !f32_4x1
  %root = plait.sqrt %padded : !f32_4x1
  %row = plait.reshape %root <[1, 4]> : (!f32_4x1) -> !f32_1x4
  %roots = plait.broadcast %row <[4, 4]> : (!f32_1x4) -> !f32_4x4
  %y = plait.div %x, %roots : !f32_4x4
  return %y : !f32_4x4
}
