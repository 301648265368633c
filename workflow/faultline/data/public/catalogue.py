"""What each public set's folder holds."""

MAIN_FILES = {
    "mnist": "mnist.npz",
    "fashion_mnist": "fashion_mnist_test.npz",
    "cxr_nih": "metadata.csv",
    "cxr_hannover": "metadata.csv",
    "spoken_digits": "metadata.csv",
    "sentences": "sentences.csv",
}
