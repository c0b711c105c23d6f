// Go's stack grows in callbacks from C: plain ones, nested ones, and those on a thread that C made.
package main

// void repeat(int nesting);
// void in_thread(void);
import "C"

var depth = 25

//go:noinline
func deep(n int) int {
	var pad [200]int
	pad[n%200] = n
	if n == 0 {
		return 0
	}
	return deep(n-1) + pad[(n+1)%200]
}

//go:noinline
func after() {}

//export visit
func visit(nesting C.int) {
	step(nesting)
}

//go:noinline
func step(nesting C.int) {
	deep(depth)
	depth *= 2
	if nesting > 0 {
		C.repeat(nesting - 1)
	}
	after()
}

func main() {
	C.repeat(1)
	after()
	depth = 25
	C.in_thread()
	after()
}
