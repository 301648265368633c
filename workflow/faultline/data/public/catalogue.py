"""The public data sets by name: where each comes from, and what it must hold."""

# The file by which a set's folder is read.
MAIN_FILES = {
    "mnist": "mnist.npz",
    "fashion_mnist": "fashion_mnist_test.npz",
    "cxr_nih": "metadata.csv",
    "cxr_hannover": "metadata.csv",
    "spoken_digits": "metadata.csv",
    "sentences": "sentences.csv",
}

# Without a scheme, so that a mirror's address can go in front.
_GITHUB = "raw.githubusercontent.com"
ADDRESSES = {
    "mnist": "ossci-datasets.s3.amazonaws.com/mnist",
    "fashion_mnist": f"{_GITHUB}/zalandoresearch/fashion-mnist/master/data/fashion",
    "cxr_nih": f"{_GITHUB}/jrzech/reproduce-chexnet/a011a9ab108cb03a533aeab52dc934b02a823ac8"
    "/starter_images",
    "cxr_hannover": f"{_GITHUB}/ml-workgroup/covid-19-image-repository"
    "/ad7ab099b425f16e06bba22322336b7d6a732965/png",
    "spoken_digits": "github.com/Jakobovski/free-spoken-digit-dataset"
    "/archive/refs/tags/v1.0.10.zip",
    "sentences": "archive.ics.uci.edu/static/public/331/sentiment+labelled+sentences.zip",
}

# SHA-256 of the content, since an archive's bytes can change while its content stays.
DIGESTS = {
    "mnist": "06b0d1f124c4e5fa796686ade41a9b778edacc8622f2195a352ef479ad44fc16",
    "fashion_mnist": "9f1ec356a747bfe4ebab3cfb722d3694c9ca737e2570f6f90cf31d7b6fd689d4",
    "spoken_digits": "f0030a92210ff3734772d8d78fd7d24a475d88b26e32602bd7c20ea9e27205c4",
    "sentences": "a266d496081fafdcf856a953342e2efab62793a3d5de64b24cd173ee24531b3f",
}
