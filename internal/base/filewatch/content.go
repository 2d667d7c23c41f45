package filewatch

import (
	"fmt"
	"io"
	"os"
	"sync/atomic"
)

// Content is what a file has last held that could be used. Get and Problem are safe for concurrent use.
type Content[T any] struct {
	*File
	maxSize int64
	parse   func([]byte) (*T, error)

	value   atomic.Pointer[T]
	problem atomic.Pointer[error]
}

// Open reads a file of up to maxSize bytes. Parse is called again by each [Content.Reload].
func Open[T any](path string, maxSize int64, parse func([]byte) (*T, error)) (*Content[T], error) {
	c := &Content[T]{File: New(path), maxSize: maxSize, parse: parse}
	return c, c.Reload()
}

// Name is the path.
func (c *Content[T]) Name() string { return c.path }

// Get returns the content in force.
func (c *Content[T]) Get() *T { return c.value.Load() }

// Problem returns why the last try to read the file failed, or nil.
func (c *Content[T]) Problem() error { return *c.problem.Load() }

// Reload reads the file. After an error the old content stays.
func (c *Content[T]) Reload() (err error) {
	defer func() { c.problem.Store(&err) }()
	file, err := os.Open(c.path)
	if err != nil {
		return err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, c.maxSize+1))
	if err != nil {
		return err
	}
	if int64(len(data)) > c.maxSize {
		return fmt.Errorf("%s is over %d MiB", c.path, c.maxSize>>20)
	}
	value, err := c.parse(data)
	if err != nil {
		return fmt.Errorf("%s: %w", c.path, err)
	}
	c.value.Store(value)
	return nil
}
