// RUN: plait-opt --simplify-control --split-input-file --verify-diagnostics %s

!flag = !plait.tensor<[], bool>
func.func @main(%x: !flag) -> !flag {
  // expected-error @+1 {{needs a private function of one block named @missing}}
  %y = plait.if %x then @missing else @missing() : (!flag) -> !flag
  return %y : !flag
}

// -----

!flag = !plait.tensor<[], bool>
!vector = !plait.tensor<[4], f32>
func.func @main(%x: !vector) -> !vector {
  // expected-error @+1 {{needs @same to take (f32[4]) and return (bool[])}}
  %y = plait.while @same do @same(%x) : (!vector) -> !vector
  return %y : !vector
}
func.func private @same(%x: !vector) -> !vector {
  return %x : !vector
}

// -----

!vector = !plait.tensor<[4], f32>
func.func @main(%x: !vector) -> !vector {
  // expected-error @+1 {{needs sequences and stacks of length 5}}
  %y = plait.loop <5> @step() over(%x) {reverse = false} : (!vector) -> !vector
  return %y : !vector
}

// -----

!flag = !plait.tensor<[], bool>
// expected-error @unknown {{the function @again calls itself}}
module {
  func.func @main(%x: !flag) -> !flag {
    %y = plait.if %x then @again else @again(%x) : (!flag, !flag) -> !flag
    return %y : !flag
  }
  func.func private @again(%x: !flag) -> !flag {
    %y = plait.if %x then @again else @again(%x) : (!flag, !flag) -> !flag
    return %y : !flag
  }
}
