// Usage: goroutineleak GOROUTINES MEGABYTES ordered|shuffled [list]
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
	wake        chan struct{}
	payload     [5]int64
}

var root *node

// growTree returns the number of nodes, and a channel that the last of them refers to.
func growTree(megabytes int, shuffled, list bool) (int, chan struct{}) {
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
		case list:
			nodes[i-1].left = child
		case i%2 == 1:
			parent.left = child
		default:
			parent.right = child
		}
	}
	if !list {
		return len(nodes), nil
	}
	wake := make(chan struct{})
	nodes[len(nodes)-1].wake = wake
	return len(nodes), wake
}

func number(text string) int {
	value, err := strconv.Atoi(text)
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	list := len(os.Args) > 4
	nodes, wake := growTree(number(os.Args[2]), os.Args[3] == "shuffled", list)
	var started sync.WaitGroup
	for range number(os.Args[1]) {
		started.Add(1)
		go func() {
			started.Done()
			if list {
				<-wake
			}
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
	elapsed, found := time.Since(start), profile.Count()
	if list { // here the right verdict is that they have not leaked
		found = number(os.Args[1]) - found
	}
	runtime.KeepAlive(root)
	fmt.Printf("%f nodes=%d,found=%d\n", elapsed.Seconds()*1e3, nodes, found)
}
