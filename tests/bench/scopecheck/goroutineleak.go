// Usage: goroutineleak GOROUTINES MEGABYTES ordered|shuffled
// Times Go's goroutineleak profile on the scene that inspect builds for scopecheck.
package main

import (
	"bytes"
	"fmt"
	"log"
	"math/rand"
	"os"
	"runtime"
	"runtime/pprof"
	"strconv"
	"sync"
	"time"
	"unsafe"
)

type node struct {
	left, right *node
	payload     [6]int64
}

var root *node

func growTree(megabytes int, shuffled bool) int {
	nodes := make([]*node, megabytes<<20/int(unsafe.Sizeof(node{})))
	for i := range nodes {
		nodes[i] = new(node)
	}
	if shuffled {
		rand.Shuffle(len(nodes), func(i, j int) { nodes[i], nodes[j] = nodes[j], nodes[i] })
	}
	for i, child := range nodes {
		switch parent := nodes[(i-1)/2]; {
		case i == 0:
			root = child
		case i%2 == 1:
			parent.left = child
		default:
			parent.right = child
		}
	}
	return len(nodes)
}

func number(text string) int {
	value, err := strconv.Atoi(text)
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	nodes := growTree(number(os.Args[2]), os.Args[3] == "shuffled")
	var started sync.WaitGroup
	for range number(os.Args[1]) {
		started.Add(1)
		go func() {
			started.Done()
			<-make(chan struct{})
		}()
	}
	started.Wait()
	runtime.GC() // so that no collection is under way when the clock starts

	var text bytes.Buffer
	profile := pprof.Lookup("goroutineleak")
	start := time.Now()
	if err := profile.WriteTo(&text, 1); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%f nodes=%d,found=%d\n", time.Since(start).Seconds()*1e3, nodes, profile.Count())
}
