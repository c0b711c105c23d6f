// Goroutines whose stacks grow, and so move, and are scanned while their frames are open.
package main

import (
	"fmt"
	"runtime"
)

//go:noinline
func leaf() int { return 1 }

//go:noinline
func after() int { return 1 }

//go:noinline
func deep(n int) int {
	var pad [64]int
	pad[n%64] = n
	if n == 0 {
		runtime.GC()
		return leaf()
	}
	return deep(n-1) + pad[n%64]
}

//go:noinline
func worker(results chan int) {
	total := deep(50)
	runtime.GC()
	results <- total + after()
}

func main() {
	results := make(chan int)
	for i := 0; i < 3; i++ {
		go worker(results)
	}
	fmt.Println(<-results + <-results + <-results)
}
