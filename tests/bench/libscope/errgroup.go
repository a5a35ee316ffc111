// The workloads of workload.c on errgroup. Blocking calls block a thread, as they do in C.
package main

import (
	"context"
	"fmt"
	"os"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sync/errgroup"
)

const (
	tasks, requests, requestTasks = 100000, 2000, 4
	fibN, fibTasks                = 22, 57312
	limit, sleepers, parties      = 3, 1000, 64
	blocked                       = 1000
	messages, capacity            = 200000, 128
	roundTrips                    = 5000
	ms                            = 1e6
	repeatFor                     = 200 * time.Millisecond
)

var (
	cells   [tasks]uint64
	started time.Time
)

func spawnAll(count, limit int, task func()) {
	group, _ := errgroup.WithContext(context.Background())
	group.SetLimit(limit)
	for i := 0; i < count; i++ {
		cell := &cells[i]
		group.Go(func() error { task(); *cell++; return nil })
	}
	group.Wait()
}

func nothing() {}

func sleep() {
	left := syscall.NsecToTimespec(10 * ms)
	for syscall.Nanosleep(&left, &left) == syscall.EINTR {
	}
}

// What pthread_barrier_wait does: each party but the last sleeps on a futex.
func rendezvous() {
	const futexWait, futexWake = 128, 129
	var arrived, open uint32
	spawnAll(parties, -1, func() {
		if atomic.AddUint32(&arrived, 1) == parties {
			atomic.StoreUint32(&open, 1)
			syscall.Syscall(syscall.SYS_FUTEX, uintptr(unsafe.Pointer(&open)), futexWake, parties)
		}
		for atomic.LoadUint32(&open) == 0 {
			syscall.Syscall6(syscall.SYS_FUTEX, uintptr(unsafe.Pointer(&open)), futexWait, 0, 0, 0, 0)
		}
	})
}

func fib(ctx context.Context, n int) uint64 {
	if n < 2 {
		return uint64(n)
	}
	var left, right uint64
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { left = fib(ctx, n-1); return nil })
	group.Go(func() error { right = fib(ctx, n-2); return nil })
	group.Wait()
	return left + right
}

func cancel() {
	ctx, stop := context.WithCancel(context.Background())
	var waiting atomic.Int32
	go func() {
		for waiting.Load() < blocked {
			time.Sleep(time.Millisecond)
		}
		time.Sleep(50 * time.Millisecond)
		started = time.Now()
		stop()
	}()
	spawnAll(blocked, -1, func() { waiting.Add(1); <-ctx.Done() })
}

func stream() {
	channel := make(chan uint64, capacity)
	go func() {
		for i := uint64(0); i < messages; i++ {
			channel <- i
		}
		close(channel)
	}()
	for message := range channel {
		cells[0] += message
	}
}

func pingPong() {
	there, back := make(chan uint64, 1), make(chan uint64, 1)
	go func() {
		for ball := range there {
			back <- ball + 1
		}
	}()
	for i := 0; i < roundTrips; i++ {
		there <- cells[0]
		cells[0] = <-back
	}
	close(there)
}

type workload struct {
	run     func()
	divisor float64
}

var workloads = map[string]workload{
	"fan-out": {func() { spawnAll(tasks, -1, nothing) }, tasks},
	"request": {func() {
		for i := 0; i < requests; i++ {
			spawnAll(requestTasks, -1, nothing)
		}
	}, requests * requestTasks},
	"tree":       {func() { cells[0] = fib(context.Background(), fibN) }, fibTasks},
	"limit":      {func() { spawnAll(tasks, limit, nothing) }, tasks},
	"sleepers":   {func() { spawnAll(sleepers, -1, sleep) }, ms},
	"rendezvous": {rendezvous, ms},
	"cancel":     {cancel, ms},
	"channel":    {stream, messages},
	"ping-pong":  {pingPong, roundTrips},
}

func main() {
	chosen, found := workloads[os.Args[len(os.Args)-1]]
	if !found {
		fmt.Fprintln(os.Stderr, "usage: errgroup WORKLOAD")
		os.Exit(2)
	}
	var total time.Duration
	var checksum, runs uint64
	for runs == 0 || (chosen.divisor != ms && total < repeatFor) {
		cells = [tasks]uint64{}
		started = time.Now()
		chosen.run()
		total += time.Since(started)
		runs++
		for i := range cells {
			checksum += cells[i]
		}
	}
	fmt.Printf("%.3f %d\n", float64(total)/float64(runs)/chosen.divisor, checksum/runs)
}
