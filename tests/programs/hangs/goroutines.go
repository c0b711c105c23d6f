// Leaves goroutines waiting in several ways, and ends in a deadlock or, with an argument, a panic.
package main

import (
	"os"
	"runtime"
	"sync"
)

//go:noinline
func receive(c chan int) {
	<-c // receives
}

//go:noinline
func lock(m *sync.Mutex) {
	m.Lock()
}

//go:noinline
func finish() {}

func main() {
	runtime.GOMAXPROCS(1)
	c := make(chan int)
	var m sync.Mutex
	m.Lock()
	for i := 0; i < 20; i++ {
		go receive(c)
	}
	go lock(&m)
	go finish()
	for i := 0; i < 100; i++ {
		runtime.Gosched()
	}
	runtime.GC()
	if len(os.Args) > 1 {
		panic("asked")
	}
	make(chan int) <- 1 // sends
}
