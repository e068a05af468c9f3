// Package oserror words the operating system's errors for messages.
package oserror

import (
	"io/fs"
	"os"
)

// Cause drops the call and the path from an error whose message names the file anyway.
// An error that wraps such a one stays whole, since its own words would be lost.
func Cause(err error) error {
	if pathError, ok := err.(*fs.PathError); ok { //nolint:errorlint // see above
		return pathError.Err
	}
	return err
}

// OfRename is Cause for the error of a rename, which holds two paths.
func OfRename(err error) error {
	if linkError, ok := err.(*os.LinkError); ok { //nolint:errorlint // as in Cause
		return linkError.Err
	}
	return err
}
