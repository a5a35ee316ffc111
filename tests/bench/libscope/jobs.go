// The two real jobs of jobs.c.
package main

import (
	"context"
	"hash/fnv"
	"net"
	"os"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func hashFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	hash := fnv.New32a()
	var buffer [16384]byte
	for length, _ := file.Read(buffer[:]); length > 0; length, _ = file.Read(buffer[:]) {
		hash.Write(buffer[:length])
	}
	atomic.AddUint64(&cells[0], uint64(hash.Sum32()))
	return nil
}

func listDirectory(group *errgroup.Group, path string) error {
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		child := path + "/" + entry.Name()
		switch {
		case entry.Name()[0] == '.':
		case entry.IsDir():
			group.Go(func() error { return listDirectory(group, child) })
		case entry.Type().IsRegular():
			group.Go(func() error { return hashFile(child) })
		}
	}
	return err
}

func hashTree() {
	var group errgroup.Group
	check(listDirectory(&group, "/usr/include"))
	check(group.Wait())
}

func serveEcho() {
	listener, err := net.FileListener(os.NewFile(listenerFd, "listener"))
	check(err)
	group, _ := errgroup.WithContext(context.Background())
	for i := 0; i < connections; i++ {
		connection, err := listener.Accept()
		check(err)
		group.Go(func() error {
			buffer := make([]byte, 4096)
			for length, _ := connection.Read(buffer); length > 0; length, _ = connection.Read(buffer) {
				connection.Write(buffer[:length])
			}
			return connection.Close()
		})
	}
	check(group.Wait())
}
