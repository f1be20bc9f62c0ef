/* y = A x. Each CPE takes ROWS / 64 rows of A. */
#define ROWS 1024
#define COLUMNS 1024

typedef struct {
  double *a, *x, *y;
} Job;
