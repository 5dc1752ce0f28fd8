/*
 * library.h
 *	  Where this library and the engine's program are installed.
 */
#ifndef BWD_LIBRARY_H
#define BWD_LIBRARY_H

/* The file that this process loaded. */
extern const char *bwd_library_path(void);

/* Writes the path of the bwd-engine beside that file into a buffer of MAXPGPATH bytes. */
extern void bwd_library_engine_path(char *path);

#endif
