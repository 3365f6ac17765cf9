// RUN: not plait-opt --simplify %s 2>&1 | FileCheck %s

// CHECK: error: node 'Pool': the window is larger than the image
func.func @a_requirement_that_never_holds(%x: !plait.tensor<[n], f32>) {
  plait.require <min(n, 2) - 3> "the window is larger than the image" loc("Pool")
  return
}
