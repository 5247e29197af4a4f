"""scikit-learn's own checks of its estimator contract."""

from sklearn.utils.estimator_checks import parametrize_with_checks

from fasttree import C45Classifier, CARTClassifier, CARTRegressor, ID3Classifier


@parametrize_with_checks([CARTClassifier(), CARTRegressor(), C45Classifier(), ID3Classifier()])
def test_contract(estimator, check):
    check(estimator)
