"""Do slices, shortcuts and wrong labels name planted faults, and pass sound models?"""
