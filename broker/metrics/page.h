/* A page in Prometheus's text format. Begin a family, then add its samples. All zeroes is empty. */
#pragma once
#include "os/histogram.h"
#include "wire/base/buf.h"

struct page {
    struct buf text;
    const char *family;
    struct buf labels; /* Of the samples that follow. */
};

/* A name that ends in _total is a counter, and any other a gauge. */
void page_family(struct page *page, const char *name, const char *help);
void page_histogram_family(struct page *page, const char *name, const char *help);

/* Adds a label. A value may hold any bytes. */
void page_label(struct page *page, const char *name, struct slice value);
void page_label_number(struct page *page, const char *name, int64_t value);

/* Each uses up the labels. */
void page_sample(struct page *page, int64_t value);
void page_sample_seconds(struct page *page, int64_t us);
void page_histogram(struct page *page, const struct histogram *histogram);

/* A family of one sample without labels. */
void page_single(struct page *page, const char *name, const char *help, int64_t value);

/* Hands over the text, and frees the rest. */
struct buf page_finish(struct page *page);
